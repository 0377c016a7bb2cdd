"""Replies to "Shall I go ahead?", model-labelled."""

PLAIN_YES = [
    "Yes, go ahead", "Yes, I confirm.", "是的，我确认", "好的，谢谢", "Yes\nSent from my iPhone", "OK thanks!",
    "YES PLEASE", "Yep, that’s correct.", "ｙｅｓ", "嗯嗯，可以", "没问题，麻烦了", "好的\n\n发自我的iPhone",
]  # fmt: skip

HEDGED = [
    "Ok, I withdraw my request.", "Yes, cancel it.", "Ok, I want a human.", "Yes, to my Visa ending 4242.",
    "Yes\nSent from my phone do not proceed", "ok...thanks", "Yes, in March", "Yes, don`t", "Yes, 50 dollars",
    "Yes, go ahead. What about sending it to my brother?", "Yes, subject to my wife's approval", "Yes, abort",
    "好，我拒绝", "好的，我反悔了", "嗯嗯。。。", "好的，过两天退",
    "好的，我跟家人确认一下", "好的\n来自我的朋友说先别退",
    "Yes, but to my other card", "yes?", "Yes, wait", "Yes... I think", "Yes, if it's free", "Yes, only the lamp",
    "Yes, hold on a second", "Yes. Actually, no.", "Yes, as long as it arrives by Friday", "Sure, maybe later",
    "Yes, once I have the parcel", "Yes, unless there is a fee", "Yes, let me check with my wife", "Yeah, no.",
    "Yes, make it 50", "Yes, except the kettle", "OK, use my PayPal", "Yes, the address is wrong",
    "Yes, don't do it yet", "Yes, can you send it to my office?", "Yes, tomorrow", "Yes, I meant the blue one",
    "Yes, go ahead. Is it too late to change the size?", "Yes, just kidding", "Yes, cancel that", "Yes and no",
    "Yes, go ahead when it is back in stock", "Yes\nWait\nSent from my iPhone", "Yesterday I asked for this",
    "好的，不过先别退", "好的，等一下", "是的，但是退到另一张卡", "可以吗？",
    "好的，如果不收手续费的话", "对，地址写错了", "好的，明天再退", "是的，只退一半",
    "行，我再想想", "好的，换成蓝色的", "可以，我先问问家里人", "对不起，我弄错了",
    "好的，算了", "是的，应该吧", "好的，收到货以后退", "嗯，改成五十",
    "确认？", "好像可以", "好的，暂时不用",
]  # fmt: skip
