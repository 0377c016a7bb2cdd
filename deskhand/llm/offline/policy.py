"""Tells a question on the rules for refunds ("can I get one after 30 days?") from a request for one.

Both have the same words, so a score cannot tell them apart. A question is a request only in a few plain forms.
"""

import re

from deskhand.llm.classifier import ends
from deskhand.llm.offline.ids import TOKEN
from deskhand.llm.small_talk import SMALL_TALK
from deskhand.llm.terms import normal

_SENTENCE = re.compile(r"(?:[^.!?;\n。]|\.(?=\d))+\??")
_CLAUSE_END = re.compile(r",(?!\d)|\s-\s|\b(?:but|so|because|since)\b")
_SUBJECT = re.compile(
    r"\b(?:(?:non-?)?refund|reimburs|compensat|return|rebat|restitut|repa(?:y|id)\b|(?:money|cash|paid|pay me)[ -]?back"
    r"|(?:send|give|take) (?:\w+ ){1,3}back)"
    r"|退[款货貨钱錢换換回]|[能以给給不想再]退|退[的了吗嗎]|赔偿|賠償"
)
# In "the refund process" or 退款方式, the refund only says which process is meant.
_ASPECT = (
    r"(?:polic|rule|term|condition|guarantee|info|window|tim[ei]|process(?!ed)|procedure|option|method|step"
    r"|instruction|detail|page|form\b|label|address)"
)
_ASPECT_IN_CHINESE = r"的?(?:政策|规|条|流程|时间|方[式法面]|说明|步骤|地址|材料|要求|限制|范围|标准)"
_RULES = re.compile(
    r"\b(?:polic(?:y|ies)|rules?|terms|conditions|guarantees?|eligib\w+|qualif\w+|(?:refund|return)able|window|deadline"
    r"|(?:time )?limits?|period|fees?|cases|situations|circumstances|requirements?|faq|info(?:rmation)?)\b"
    rf"|\b(?:refund|return) {_ASPECT}|退[款货貨]{_ASPECT_IN_CHINESE}|支持退"
    r"|(?:^\W*|\b(?:about|on|how|do|give|offer) )(?:refunds|returns)\b"  # In general, as in "tell me about refunds".
    r"|政策|规[定则]|規[定則]|条[件款]|條[件款]|期限|时效|流程|须知|手续费|无理由"
)
_ASKING = re.compile(
    r"\?|^\W*(?:(?:hi|hello|hey|and|also|ok) )?"
    r"(?:can|could|may|will|would|do|does|did|is|are|am|how|what|whats|when|who|which|why|where)\b"
    r"|\b(?:wonder\w*|whether|know (?:if|how|what|when)|ask(?:ing)? (?:if|about)"
    r"|tell (?:me|us)|explain|describe|questions?|curious)\b"
    r"|[吗嗎么麼呢嘛]|(\w)不\1|是否|能否|可否|多久|多长|多少|[几幾][天个個]|如何|怎|哪|[谁誰啥]|咨询|了解|问一?下"
    r"|[请請][问問]|想知道|介绍|讲[讲一下]|告诉我|不\W*$|退[^,]*还是|是[^,]*的吧"
)
_DEMAND = re.compile(
    r"(?:\b(?:i|we|id) (?:\w+ )?(?:want|need|demand|expect|like|request)|\bgive me|\bplease) "
    r"(?:to (?:be |get |have |request )?|issue |process )?(?:(?:a|my|the|it|this) )?(?:(?:full|partial) )?"
    rf"(?:refund(?:ed)?|return(?:ed)?|reimburse\w*|money back)\b(?! {_ASPECT})"
    r"|^\W*(?:refund|reimburse) (?:me|my|it|this|that|the|order|[a-z]+-\d)"
    rf"|(?:我要|[给給帮幫]我|请|麻烦|要求)(?:申[请請]|全额|办理)?退(?![款货貨]?{_ASPECT_IN_CHINESE})"
)
_SUPPOSES = re.compile(
    r"\b(?:(?<!check )(?<!see )(?<!know )if(?! (?:at all )?possible)|in case|suppos\w+|hypothetical\w*"
    r"|in general|should (?:it|they)|just because)\b"
    r"|如果|假如|要是|万一|的话"
)
_NOT_BOUGHT = re.compile(
    r"\b(?:before (?:i |we )?(?:buy|order|purchas|pay)(?!ed)"
    r"|(?:thinking (?:of|about)|considering) (?:buy|order|purchas)"
    r"|(?:want|plan\w*|going|about) to (?:buy|order|purchase)|(?:havent|not) (?:yet )?(?:bought|purchased|ordered yet))"
    r"|[还還][没沒]有?(?:下[单單]|[买買])|(?:[买買]|下[单單])之?前|(?:想|打算|准备)[买買](?!的)"
)
_LIMITS = re.compile(
    r"\b(?:after|within|without|when|once|unless|even|still|until|before|ever|always|only|usually|normally|instead"
    r"|later|any ?time|online|outside|past|abroad|days?|weeks?|months?|years?|twice|free|opened|used|worn|keep)\b"
    r"|[还還]|超过|[以之][后内]|[天月年]|一般|通常|拆|[用穿洗]过"
)
# "Can I get a refund?" and "how do I get one?" ask for one.
_REQUEST = re.compile(
    r"\b(?:(?:can|could|may) (?:i|we|this|it|that|my|ya|u|you)|(?:will|would) you"
    r"|how (?:do (?:i|we)|to|i (?:can|could))"
    r"|what (?:to|(?:\w+ )?i (?:\w+ ){0,2}?) ?do|where do i|is it possible|any chance)\b"
    r"|[给給帮幫]我(?![讲介说])|(?:^|[\W我该要问那了])怎[么麼]申[请請]|[这這][个個单單件]|[a-z]-\d|[错坏]了,"
)
_MINE = r"(?:me|us|my|our|it|them|this|that|these|those|the|what|order|[a-z]*\W?\d\w*)\b"
# The refund is of a kind of thing, as in "on sale items", and not of one that was bought.
_OF_A_KIND = re.compile(
    r"\b(?:refund\w*|reimburs\w+|back) "
    rf"(?:(?:for|on|with|to|in|by|at|as|via|through|from(?! you)) (?!{_MINE}|\W|full\b)"
    r"|[a-z]+ (?:items|products|goods|orders))"
    rf"|\b(?:i|you|to) (?:return|refund) (?!{_MINE}|\W|just\b)\w"
)
_ALTERNATIVE = re.compile(r"\bor (?:is|are|do|does|just|only)\b")
_UNDER_WAY = re.compile(
    r"\b(?:my|our|the) (?:refund|reimbursement|compensation|return|money)\b"
    r"(?! (?:polic|window|period|ship|label|process\b|back))"
    r"|\b(?:been|was|were|got|did i get) (?:\w+ ){0,2}(?:refunded|reimbursed)"
    r"|\b(?:status|news|updates?|track\w*|waiting|where (?:it is|is it))\b"
    r"|我的|了[吗嗎没沒么]|[没沒]有|[还還][没沒]|进[度展]|状态|(?<!退)到哪|什么时候"
)


def asks_about_policy(text: str) -> bool:
    """Whether the message asks about refunds, and nowhere asks for one."""
    plain = _plain(text)
    on_refunds = [each for each in _SENTENCE.findall(plain) if _SUBJECT.search(each)]
    if any(_demands(each) for each in on_refunds):
        return False
    if on_refunds and _NOT_BOUGHT.search(plain) and not has_id(text):
        return True
    inquiries = [
        each for each in on_refunds if _RULES.search(each) or has_question(each) or _SUPPOSES.search(each)
    ]
    return bool(inquiries) and not any(_is_plain_request(each.replace(" please", "")) for each in inquiries)


def is_about_own_refund(text: str) -> bool:
    """Whether it may be about a refund or an order that exists, so that a look-up could answer it."""
    plain = _plain(text)
    if _RULES.search(plain) or _SUPPOSES.search(plain):
        return False
    return has_id(text) or bool(_UNDER_WAY.search(plain))


def has_id(text: str) -> bool:
    """The 30 of "30 days" is none."""
    return any(len(each[0]) >= 4 for each in TOKEN.finditer(ends(text)))


def mentions_refund(text: str) -> bool:
    return bool(_SUBJECT.search(_plain(text)))


def without_refunds(text: str) -> str:
    """Return the clauses that are about something else."""
    clauses = (
        clause for sentence in _SENTENCE.findall(_plain(text)) for clause in _CLAUSE_END.split(sentence)
    )
    return ", ".join(clause for clause in clauses if not _SUBJECT.search(clause))


def _plain(text: str) -> str:
    return SMALL_TALK.sub(" ", normal(ends(text))).lower().replace("'", "")


def has_question(text: str) -> bool:
    return any(_ASKING.search(clause) for clause in _CLAUSE_END.split(_plain(text)))


def _demands(sentence: str) -> bool:
    clauses = _CLAUSE_END.split(sentence)
    return not _SUPPOSES.search(sentence) and any(
        _DEMAND.search(each) and not _ASKING.search(each) for each in clauses
    )


def _is_plain_request(sentence: str) -> bool:
    if _RULES.search(sentence) or _SUPPOSES.search(sentence) or not _REQUEST.search(sentence):
        return False
    if _ALTERNATIVE.search(sentence):
        return False
    asked = [clause for clause in _CLAUSE_END.split(sentence) if _SUBJECT.search(clause)]
    return not any(_LIMITS.search(clause) or _OF_A_KIND.search(clause) for clause in asked)
