"""Reading the user's reply to "Shall I go ahead?". In doubt it is no yes: that only costs a second question."""

import re
from functools import cache
from unicodedata import normalize

_LONGEST_PLAIN, _LONGEST_YES = 120, 1500

_YES = (
    r"yes|y|yeah|yep|yup|ok|okay|sure|certainly|absolutely|of course|all ?right|(?:i )?(?:confirm|agree)|confirmed"
    r"|go ahead|proceed|do it|please do|(?:(?:that's|that is|that (?:looks|sounds)|looks|sounds) )?(?:correct|good)"
    r"|that(?:'s| is) (?:right|fine)"
    r"|是的?|好的?|[对對]的?|可以|行|嗯+|[没沒](?:问题|問題|错|錯)|我?(?:确认|确定|確認|確定|同意)|请?(?:继续|执行|办理)"
)
_NO = r"no|n|nope|cancel|stop|不用了?|不是|不要|不行|不|否|取消|算了"
_COURTESY = (
    r"please|thanks(?: a lot)?|thank you(?: (?:so|very) much)?|(?:谢谢|謝謝)[你您]?|多谢|麻烦[你您]?了|[啊呀]"
)
_DEVICE = r"iphone|ipad|android|samsung|galaxy|pixel|huawei|mobile|(?:smart)?phone|device|华为|小米|荣耀|手机"
_SENT_FROM = rf"(?:sent from my|[发發来]自我的)(?: ?(?:{_DEVICE}))+|get outlook for (?:ios|android)"
_SIGNATURE = rf"(?m)^\W*(?:{_SENT_FROM})\W*\Z"
_TRAILS_OFF = r"(?:[.。] ?){2}"

# A longer yes must say once more that it means it. "Yes, in March" and "Yes, to my Visa" do not.
_AFFIRMS = (
    r"^\w+\W+please\b|\b(?:go ahead|proceed|do (?:it|that)|correct|exactly|perfect"
    r"|i (?:confirm|agree|want to|would like)"
    r"|(?:that's|that is|sounds|looks|would be) (?:right|good|great|fine|lovely|the one)"
    r"|(?:send|change|update|process|submit|refund|return|exchange|book|place|pay) (?:it|that|them)(?=[.!,]|$))\b"
    r"|请|請|麻烦|麻煩|帮我|幫我|就这[样么]|办理|执行|继续|[没沒](?:问题|問題|错|錯)|正确"
)
_NO_DOUBT = (
    r"(?:don't|do not) need to (?:change|modify) (?:anything else|any other)|no (?:other changes|problem|worries)"
    r"|\bthe only\b|\bjust (?:to (?:be sure|confirm)|go ahead|do it|get it done)|[没沒](?:问题|問題|错|錯)|不错|就这么"
)
_REFUSES = (
    r"no|not|never\w*|nvm|nah|nope|(?:do|does|ca|wo)nt|cannot|stop|scratch|scrap|undo|forget|ignore|disregard|abort|drop"
    r"|withdraw|decline|pass|cancel (?:it|that|this)|take (?:it|that) back|keep|leave|kidding|joking|jk|human|person"
)
_CORRECTS = (
    r"but|however|(?:al)?though|except|without|minus|less the|exclud\w+|apart|aside|skip|actually|instead|rather|prefer"
    r"|only|just|half|partial\w*|other|another|different|else|make (?:it|that)(?! change| happen)|use|changed"
    r"|change (?:it|that|the \w+) to|wrong|incorrect|off|mistake|typo|sorry|oops|meant?|mind|should|(?:what|how) about"
)
_HESITATES = (
    r"if|unless|provided|providing|assuming|depend\w*|condition|subject to|in case|[as][so] (?:long|soon) as|whenever"
    r"|maybe|perhaps|probably|possibly|might|think|guess|suppose|unsure|dunno|hm+|um+|uh+"
    r"|let me(?! know)|check|get back"
)
_DELAYS = (
    r"wait|hold|hang|pause|delay|postpone|sec|second|moment|minute|later|tomorrow|tonight|next|\w+day(?<!today)|after\w*"
    r"|before|first|until|till|yet|pending(?! order)|in (?:\w+ ){1,2}(?:hour|day|week|month)s?|on the \d+\w*"
    r"|in (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*"
)
_DOUBT = (
    rf"n't\b|{_TRAILS_OFF}|\b(?:{_REFUSES}|{_CORRECTS}|{_HESITATES}|{_DELAYS})\b"
    r"|[不没沒别別勿未否甭唔免拒撤停]|算了|取消|反悔|放弃|玩笑|人工"
    r"|[但只改换換另除错錯]|可是|其他|其它|一半|部分|其实|还是|還是"
    r"|[若吗嗎呢么麼]|如果|要是|假如|前提|条件|应该|應該|也许|或许|可能|大概|好像|觉得|考虑|想想|看看|问问|商量|确认一下"
    r"|[先等稍再暂暫慢缓后後]|明[天日]|下[午周个]|回头|晚[点上]|到时|过[两几]天"
)
_CONDITION = r"\b(?:once|when)\b"
_GO_AHEAD = r"\b(?:go ahead|proceed)\b"
_ASKS_TO_BE_TOLD = r"\b(?:what|how (?:long|much)|tell me|just to (?:be sure|confirm))\b"


def plain_answer(text: str) -> bool | None:
    """True for a plain yes, False for a plain no, None for all else ("yes, but…" and "yes?" too)."""
    if len(text) > _LONGEST_PLAIN:
        return None
    words = _pattern(r"[\s,.!。、~]+").sub(" ", _bare(text)).strip()
    if not _pattern(_TRAILS_OFF).search(_bare(text)) and _made_of(words, _YES):
        return True
    return False if _made_of(words, _NO) else None


def opens_with_yes(text: str) -> bool:
    """Whether it is a yes with more after it, none of which takes it back, puts it off or sets a condition."""
    if len(text) > _LONGEST_YES:
        return False
    bare = _bare(text)
    if not _pattern(rf"(?:{_YES})(?: please| go ahead)?(?:[,.!。、;:\n]| [-–—] )").match(bare) or has_doubt(
        text
    ):
        return False
    said = ""
    for sentence in _pattern(r"[^.!。?]+[.!。?]*").findall(bare):
        if "?" not in sentence:
            said += sentence
        elif not (_pattern(_GO_AHEAD).search(said) and _pattern(_ASKS_TO_BE_TOLD).search(sentence)):
            return False
    return bool(_pattern(_AFFIRMS).search(said)) and not _pattern(_CONDITION).search(said)


def has_doubt(text: str) -> bool:
    """Whether any of its words may take back, put off or correct what was said before."""
    return _pattern(_DOUBT).search(_pattern(_NO_DOUBT).sub(" ", _bare(text[:_LONGEST_YES]))) is not None


def _made_of(words: str, phrases: str) -> bool:
    """Whether it holds at least one of the phrases, and else only courtesies."""
    each = _pattern(rf"(?:(?P<meant>{phrases})|{_COURTESY})(?![a-z']) ?")
    position, is_meant = 0, False
    while found := each.match(words, position):
        position, is_meant = found.end(), is_meant or bool(found["meant"])
    return is_meant and position == len(words)


def _bare(text: str) -> str:
    return (
        _pattern(_SIGNATURE)
        .sub("", normalize("NFKC", text).casefold().replace("’", "'").replace("`", "'"))
        .strip()
    )


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """Compiled on first use, which most commands never come to."""
    return re.compile(source)
