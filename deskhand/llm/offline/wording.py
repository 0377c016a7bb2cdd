"""The offline model's own sentences."""

from typing import NamedTuple


class Wording(NamedTuple):
    ask: str
    ask_which: str
    ask_choice: str
    ask_yes_no: str
    ask_pairs: str
    ask_again: str
    greeting: str
    welcome: str
    dropped: str
    not_done: str
    unclear: str
    withdraw_which: str
    withdrawn: str
    already_pending: str
    already_done: str
    nothing_fits: str
    no_tools: str
    from_article: str
    no_article: str
    cannot_fill: str
    cannot_apply: str
    cannot_place: str
    filter_names: str
    partial: str
    unused: str
    failed: str
    declined: str
    rejected: str
    done: str
    no_rows: str
    empty: str
    yes: str
    no: str
    cut: str
    more: str


ENGLISH = Wording(
    ask="What is the {label}?",
    ask_which="Which {label} do you mean: {options}?",
    ask_choice="Which {label} would you like: {options}?",
    ask_yes_no="{label}: yes or no?",
    ask_pairs="Give the {label} as {example}.",
    greeting="Hello. Here is what I can do:",
    welcome="You are welcome.",
    ask_again='I could not find that in your message. Say "never mind" to stop.',
    dropped="All right, I will leave that.",
    not_done="I have not done it. Tell me what you would like instead.",
    unclear="I have not done it, because I cannot tell whether your reply changes it. Please ask for it again.",
    withdraw_which="Several requests are pending: {options}. Say which one to cancel, with its number.",
    withdrawn="This was withdrawn.",
    already_pending="You have asked for this already, and it is still pending. I will tell you the outcome.",
    already_done="This has just been done, so I have not done it again.",
    nothing_fits="I have nothing that fits that request. Here is what I can do:",
    no_tools="I have no tools to help with that.",
    from_article="From **{title}**:",
    no_article="I found nothing about that in our help articles. "
    'Would you like to talk to a person? Just say "a person, please".',
    cannot_fill="That needs {tool}, but I cannot work out its {label} from a message.",
    cannot_apply="I cannot apply that to the last request. Try saying the whole request in other words.",
    cannot_place="I could not place {words}, so I have not run this. To filter, write it like {example}; "
    'or say "ignore that" to go on without.',
    filter_names="The names are: {names}.",
    partial="I used only the arguments shown. Anything else that you asked for was not applied.",
    unused="I did not use {words} as a filter.",
    failed="That did not go through: {error}",
    declined="All right, I have not done it.",
    rejected="Our staff did not approve this. {reason}",
    done="Done.",
    no_rows="Nothing was found.",
    empty="none",
    yes="yes",
    no="no",
    cut="(Cut here: the result is longer.)",
    more="({count} more not shown.)",
)

CHINESE = Wording(
    ask="请提供 {label}。",
    ask_which="您指的是哪个 {label}：{options}？",
    ask_choice="请选择 {label}：{options}。",
    ask_yes_no="{label}：是或否？",
    ask_pairs="请按 {example} 的格式提供 {label}。",
    greeting="您好，我可以做这些事：",
    welcome="不客气。",
    ask_again="我没能从您的消息中找到这项信息。如不需要，请说“算了”。",
    dropped="好的，这件事不办了。",
    not_done="我没有执行该操作。请告诉我您希望怎么处理。",
    unclear="我无法确定您的回复是否有改动，所以没有执行。请重新提出请求。",
    withdraw_which="有多个请求在等待处理：{options}。请说明要取消哪一个，并写上编号。",
    withdrawn="此请求已撤回。",
    already_pending="您已提交过此请求，仍在等待处理，有结果我会告诉您。",
    already_done="此操作刚刚已完成，没有重复执行。",
    nothing_fits="没有适合这个请求的工具。我可以做这些事：",
    no_tools="我没有可用的工具来处理这个请求。",
    from_article="摘自《{title}》：",
    no_article="帮助文章中没有找到相关内容。需要为您转人工客服吗？",
    cannot_fill="这需要用到 {tool}，但我无法从消息中得出它的 {label}。",
    cannot_apply="我无法把这个条件用到上一个请求上。请换个说法，把请求完整地说一遍。",
    cannot_place="我不确定{words}指什么，所以没有查询。如需筛选，请写成 {example} 这样的形式；不需要筛选请说“忽略”。",
    filter_names="可用的名称：{names}。",
    partial="我只用了列出的参数，您消息中的其他条件或请求没有处理。",
    unused="我没有把{words}当作筛选条件。",
    failed="未能完成：{error}",
    declined="好的，未执行此操作。",
    rejected="工作人员未批准此操作。{reason}",
    done="已完成。",
    no_rows="没有找到结果。",
    empty="无",
    yes="是",
    no="否",
    cut="（结果较长，已截断。）",
    more="（另有 {count} 项未显示。）",
)
