"""Patterns for the small talk around a request: courtesies, who wants it, and what for.

Each matches only listed words, so that "slides on Europe" cannot hide Europe.
"""

import re

_WHO = (
    r"(?:boss|manager|director|ceo|cfo|coo|vp|execs?|leadership|management|board|accountant|auditors?"
    r"|colleagues?|investors?)"
)
_ASKER = rf"(?:(?:my|our|the|an?) )?(?:{_WHO}|finance|marketing|accounting|team|someone)"
_OCCASION = (
    r"(?:(?:my|our|the|an?|some|(?:today|tomorrow|[a-z]+day)'?s) )"
    rf"(?:(?:{_WHO}|team|weekly|monthly|quarterly|upcoming|next|big|slide|staff|planning) ){{0,2}}"
    r"(?:slides?|deck|presentation|meeting|stand-?up|review|report|call|e-?mail|update|memo|doc|write-?up"
    r"|dashboard|records|notes|audit|qbr|1:1|all[- ]hands|pitch)"
)
_PURPOSE = (
    rf"(?:(?:it'?s|it is|this is|(?:i )?need (?:it|this|them)) )?(?:for|before|ahead of) "
    rf"(?:{_OCCASION}|(?:my|our|the) {_WHO})"
    r"|(?:(?:i'?m|i am|we'?re|we are) )?(?:prepping|preparing|writing|working on|putting together|heading into"
    rf"|getting ready|i(?: have|'ve got))(?: for)? {_OCCASION}(?: soon| later| coming up)?"
    r"|(?:so (?:that )?(?:i|we) can|(?:going |need |want )?to) "
    r"(?:paste|put|drop|use|share|send|forward|present|brief|show|attach|print|include|play with)"
    rf"(?: it| this| them)?(?: in| into| on| to| with| at)? (?:{_OCCASION}|{_ASKER}|offline|later)"
)
_CHINESE_WHO = "(?:老板|领导|经理|主管|总监|财务|同事|老大)"
_CHINESE_OCCASION = "(?:开会|[周月例晨早年]会|会议|汇报|复盘|[周月日季年]报|总结|对账|述职|演示|ppt)"
_CHINESE_PURPOSE = (
    rf"(?:明天|下午|等会儿?|待会儿?|一会儿?)?[做写]?{_CHINESE_OCCASION}(?:上|里|的?时候?)?(?:需?要?用到?|需要)"
    rf"|(?:我正?[在要]|正在|用[来于])(?:[做写]|准备)?{_CHINESE_OCCASION}|[放贴][到进在]?{_CHINESE_OCCASION}[里中上]?"
    rf"|我?要?[发交拿]给{_CHINESE_WHO}看?|给{_CHINESE_WHO}看"
)
PURPOSE = re.compile(rf"\b(?:{_PURPOSE})\b|{_CHINESE_PURPOSE}", re.IGNORECASE | re.ASCII)

_COURTESY = (
    r"good (?:morning|afternoon|evening)|^morning|hiya|howdy|cheers|thx|ty|tia|asap|sorry(?: to bother you)?"
    r"|thank(?:s| you)(?: a lot| a bunch| in advance)|(?:much )?appreciated?|(?:be|being) (?:great|helpful)"
    r"|(?:when(?:ever)?|if) you (?:get|have) a (?:sec|second|minute|moment|chance)|if you don'?t mind"
    r"|do me a favou?r|quick (?:one|question|q)|real quick|by the way|btw|out of (?:curiosity|interest)"
    r"|would you mind|(?:i )?(?:want|need) to (?:double[ -])?check something"
    r"|(?:hi|hey|hello) (?:team|all|folks|guys)|hope (?:you'?re|you are|all is) (?:doing )?well"
    rf"|i'?m new here|{_ASKER} (?:(?:wants|needs|would like) to (?:know|see)|(?:is|was|keeps) asking(?: for)?)"
    rf"|(?:my|our|the) {_WHO} (?:wants|needs|asked for)"
)
_CHINESE_COURTESY = (
    r"麻烦[你您]?|辛苦[你您]?了?|劳驾|拜托|帮个?忙|[谢多感]谢[你您]?[啦了哈]?|[你您]好(?![像评])|请问|不好意思|打扰一?下"
    rf"|^(?:亲|哈喽|在吗|急)(?=\W)|{_CHINESE_WHO}(?:想知道|想?要看?|想看|在?问|让我)"
)
SMALL_TALK = re.compile(
    rf"\b(?:{_PURPOSE}|{_COURTESY})\b|(?=[^\0-\x7f]|ppt)(?:{_CHINESE_PURPOSE}|{_CHINESE_COURTESY})",
    re.IGNORECASE | re.ASCII,
)
