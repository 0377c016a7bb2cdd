"""Patterns for words about time, far wider than what `resolve` can read.

The finder takes all of them into a span, so that such a phrase is refused, and neither cut short nor passed over.
"""

from deskhand.periods.grammar import DAY_OF_MONTH, HAN_NUMBER, TO
from deskhand.periods.words import COUNTS, MONTHS, ORDINALS, compiled, either

_UNITS = "(?:day|week(?:end|day)?|fortnight|month|quarter|half|semester|season|year|decade|wk|mo|qtr|yr)s?"
_MONTH = f"(?:{either(MONTHS)})"
_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
_SEASON = "(?:spring|summer|autumn|fall|winter|holidays?|christmas|xmas|easter|thanksgiving)"
_DAYTIME = "(?:morning|afternoon|evening|night|noon|midday|midnight)s?"
_CLOCK = r"(?:\d\d?(?::\d\d){1,2}(?: [ap]m)?|\d\d? (?:[ap]m|o'clock))"
_NUMBER = (
    rf"(?:\d{{1,9}}(?:\.\d+)?|{either(COUNTS.keys() - {'a'})}|[a-z]+teen|(?:for|fif|seven|eigh)ty|hundred"
    "|half(?: an?)?|(?:a )?(?:few|couple(?: of)?|dozen)|several|and a half)"
)
_WHICH = (
    "(?:this|that|these|those|last|past|previous|prev|prior|preceding|next|coming|upcoming|following|recent"
    "|most recent|current|latest|same|other|trailing|rolling)"
)
_QUALIFIER = (
    rf"(?:{_WHICH}|{_NUMBER}|{either(ORDINALS)}|\d\d?(?:st|nd|rd|th)|fifth|final|opening|closing|full|whole"
    "|entire|completed?|fiscal|financial|tax|calendar|business|work(?:ing)?|school)"
)
_RELATION = (
    "(?:before(?: that| it| then)?|after(?: that| next| it)?|ago|back|earlier|later|prior(?: to)?|preceding"
    "|following|leading up to|end(?:ing|ed|s)?|starting|beginning|commencing|containing)"
)
_HAN_COUNT = r"(?:\d{1,4}(?:\.\d)?|[一二两三四五六七八九十百零几数半]{1,5})"
_HAN_UNITS = "(?:小时|工作日|[天周月季年旬]|星期|礼拜)[度份]?"
_HAN_WHICH = "(?:最近|过去|未来|最后|最初|[上下前后去昨今明本这那当该同次隔翌往近头首第大再])"

NOT_TIME = compiled(
    # Breakdowns and rankings: "by month", "top 3 days", 每周, 哪个月.
    rf"\b(?:by|per|each|every|which|what|top|bottom|best|worst|[a-z]+(?:ie|ge|we|he|ke)st)(?:\s{_NUMBER})?"
    rf"\s(?:calendar |fiscal |financial )?{_UNITS}\b(?:\sof\sthe\s(?:week|month)\b|(?=\sof\b)\sof)?"
    rf"|\b(?:day|hour|time)s?\sof\s(?:the\s)?(?:day|week|month)\b(?!\sof)|\bfirst(?=\s(?:repl|respon))"
    rf"|(?:[按分逐每各]|哪[一几两三]?|最[好差高低多少]的{_HAN_COUNT}?)个?财?{_HAN_UNITS}"
    r"(?!的?(?:[\d一二三四五六七八九十]{1,3}[月日号季]|[末初底]|(?<=周)[一二三四五六](?![共个般])))"
    # Words that only end as a period starts: 日本月销量, 线上月销量, 查一下周报, 目前年收入.
    "|[日成版基样]本|[线网马以]上|线下|[一看查]下(?!个[月周星礼季])|(?<!到)目前|[当提]前|说明"
)
"""Words that look like a part of a period, and are none."""

PHRASES = (
    # Shorthand ranges, whose ends are not periods on their own.
    rf"{_MONTH} \d\d? {TO} \d\d?(?:,?\s\d{{4}})?(?!\s?{_MONTH})",
    rf"\d\d? {TO} \d\d? {_MONTH}(?:,?\s\d{{4}})?",
    f"{DAY_OF_MONTH} (?:{TO}|[、,和与及]) {DAY_OF_MONTH} 月份?",
    f"{DAY_OF_MONTH} 月 {DAY_OF_MONTH} [日号]? {TO} {DAY_OF_MONTH} [日号]",
    # Dates and codes.
    r"\d\d?[/.-]\d\d?[/.-]\d\d|\d\d?/\d\d?|(?:19|20)\d\d(?:0[1-9]|1[0-2]|'?s)",
    r"\d{4}-\d\d-\d\d(?:t\d\d:\d\d[\d:.z+-]{0,16})?",
    r"(?:fy|cy|fiscal(?: year)?) '?\d{2,4}(?:[-/]\d{2,4})?",
    rf"(?:day|week|month|quarter|year)\s(?:{either(COUNTS.keys() - {'a'})}|\d\d?)",
    r"(?:in|for|of|during|since)\s'\d\d",
    r"(?:week|wk|cw) \d\d?|(?:\d{4}-?)?w\d\d|[1-4][qh](?:\d\d){0,2}",
    rf"[qh][1-4](?:fy)?\d{{2,4}}|{_MONTH}-?\d{{2,4}}|\d\d?{_MONTH}\d{{2,4}}|l\d{{1,3}}[dwm]|ttm|ltm|[flp]ytd",
    r"the\s\d\d?(?:st|nd|rd|th)(?!\s(?:best|worst|most|[a-z]+est)\b)",
    # Anything that qualifies a unit of time.
    rf"(?:the\s|an?\s)?(?:{_QUALIFIER}[\s-]){{1,6}}(?:{_UNITS}|hours?|hrs?|minutes?|periods?)",
    rf"(?:the\s|an?\s)?(?:{_UNITS}|period)[\s-]{_RELATION}",
    rf"{_WHICH}\s(?:\d{{1,4}} [dwmyh]|{_MONTH}|{_SEASON}|{_DAYTIME}|{_WEEKDAY}|fy|q[1-4]?)",
    rf"(?:(?<=for\s)|(?<=in\s)|(?<=during\s)|(?<=over\s)|(?<=of\s)|(?<=since\s))"
    rf"(?:(?:the|an?)\s{_UNITS}|(?:the\s)?(?:{_SEASON}|{_DAYTIME}))",
    rf"(?:black\s|cyber\s)?{_WEEKDAY}|weekends?|weekdays|tonight|overnight|recently|lately|of\slate|{_CLOCK}",
    rf"(?:{_HAN_WHICH}的?){{1,6}} {_HAN_COUNT}? [个多半整]{{0,3}}(?:完整的?|自然|财|会计)?{_HAN_UNITS}",
    rf"{_HAN_COUNT} [个多半]{{0,3}}财?{_HAN_UNITS}|{DAY_OF_MONTH} [日号]|{DAY_OF_MONTH}点(?<!一点)[半钟]?",
    "(?:每个?)?(?:周|星期|礼拜)(?:[一二三四五六](?![共个般])|[日天末](?!均))|(?:[年月周]|季度?)[初末底]|[年月]中|年[内前后]|全年|[每各历][年月周]",
    "[今昨明前][早晚夜晨]|[当次前同]日|[上中下]午|[早晚]上|凌晨|[春夏秋冬][天季]|[上本同前近]期|最近|近来|近日|工作日|节假日|[这那前]一?[段阵]子?(?:时间)?",
    "(?:春|国庆|中秋|端午|清明|劳动|圣诞)节|国庆|元旦|五一|双(?:十[一二]|1[12])|[寒暑]假",
)
"""Each is about time by itself."""

BEFORE = compiled(
    r"(?:\b(?:since|after|before|until|till|through|thru|up (?:un)?til+|up to|prior to|as (?:of|at)|so far"
    r"|except(?: for)?|excluding|outside(?: of)?|around|circa|every|each"
    r"|without|omitting|besides|other than|(?:apart|aside) from|not (?:in|during|including|counting)|but not|w/[ce]"
    r"|earl(?:y|ier)(?: in| than)?|mid-?|later?(?: in| than)?|pre-|post-"
    r"|(?:start|beginn|end)ing(?: on| in| from| with)?|(?:start|beginning|middle|end|rest|half|part|most)\sof"
    rf"|(?:same|this) time|(?:the\s|an?\s)?(?:{_UNITS}|{_SEASON}|{_DAYTIME})\sof|{_SEASON}|fiscal|financial"
    rf"|{_NUMBER}\s{_UNITS}\sfrom"
    rf"|calendar|{_WHICH}|(?:{either(ORDINALS)}|last|\d\d?(?:st|nd|rd|th)?)\s(?:and|&|or))(?:(?<=-)|\s) (?:the\s)?"
    r"|(?:自从|截至|截止到?|直到|(?<![删清解移])除[了去开]?|[排剔扣]除"
    r"|(?<![东南西北中除])非|不[含算在]|不包括|早于|晚于|[农阴]历|[<>≤≥]=?) )$"
)
AFTER = compiled(
    r" (?:(?:onwards?|forward|on(?= (?:[,.?!]|$|by\b))|to[\s-]date|so far"
    r"|(?:up )?(?:to|until|till|through) (?:now|present)"
    rf"|(?:and|or) (?:before|after|earlier|later|since|beyond)|but one|or so|(?<=before\s)last|{_DAYTIME}|{_SEASON}|end"
    r"|(?:day|week|month|quarter|year)(?![\s-](?:\0|(?:on|over|wise)\b|by-))|-end"
    r"|ago|and a half|(?:before|after|until|till|since) (?:last|that|then|noon|midday|midnight|lunch))\b"
    rf"|'\d\d\b|(?<=[qh][1-4]\s)\d\d\b|(?:at|from|before|after|until|since|between(?: \d\d? and)?) {_CLOCK}"
    rf"|(?<=\d\s)(?:and|&|or) \d\d?(?:st|nd|rd|th)?\b(?! {_MONTH})|(?:{TO}) \d\d?(?:st|nd|rd|th)?(?![\da-z])|\+|\.\."
    rf"|所在的?那?一?个?{_HAN_UNITS}|以来|至今|迄今|到现在|到目前|为止|截止|开始|起|及?[之以往][前后]|前后|左右|[上中下]旬|[初末底半]|中(?=[到至])"
    rf"|[前后](?![\d几两台端]|{HAN_NUMBER}| \d)|[之以]外|[和与及、]{DAY_OF_MONTH}[日号])"
)
"""Words that change the meaning of the phrase that they touch."""
