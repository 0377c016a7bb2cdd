"""Filler words, which ask for figures but filter nothing. Possible values, periods and amounts are not listed."""

import re

from deskhand.llm.terms import content, words

FILLER = content(
    """
    instead ones data numbers figures stats statistics total overall altogether sum count amount value volume
    breakdown break broken down split group grouped per across compare comparison versus vs trend time far
    ever list display pull fetch run calculate need quick report summary overview made earn bring brought take
    took receive place sell sold generate come came create raise issue business company shop store
    top best most highest largest biggest worst least lowest rank ranking popular every right
    数据查询统计分组换成改成总共合汇多少各每对比较趋势情况排名行最好前列出显示算来说告诉麻烦目今止到为卖赚钱
    """
)

CHAT = frozenset(
    words(
        """
    grab grabbing gimme lemme tally crunch compute check checking find send provide prepare produce build put
    dump whip save shoot throw dig remind summarise summarize analyse analyze analysis segmented sliced bucketed
    sorted view glance snapshot rundown recap distribution info information insight insights idea sense looks
    looked wondering wondered curious interested love hoping keen mind able think guess handy helpful nice
    roughly rough approximately approx ballpark exactly basically simply maybe perhaps currently urgently
    perform performed performing performance strongest leading fare fared stand stands sitting land landed
    having gotten seeing seen saw wants weve youd youre theres hows um hmm yo oh well alright anyway
    """
    )
)
"""Matched unstemmed, and not where a value could be: "sales in nice"."""

# Matched whole, since their parts may be filters: "open" tickets, 高优先级, the "work" desk, 拉萨.
PHRASES = re.compile(
    r"\b(?:opened|work(?:ed)? out|add(?:ed)? up|at (?:the moment|present)|how (?:big|long)"
    r"|(?<=[a-z][ -])(?:wise|level)|(?<=how )(?:bad|good)|(?:(?<=time )|(?<=reply )|(?<=resolve ))on average"
    r"|(?:kind|sort) of|in terms of|double[ -]check|^ok|(?:highest|largest|biggest) (?:first|to (?:lowest|smallest)))\b"
    r"|最[高低]|[拉跑调捞弄搞整做发取给列瞅瞧盘理问找看](?:一?下|一?[个份张]|出来?|给?我|取)|来一?[个份张]|[做存弄整转]成(?![的了])"
    r"|知道|了解|需要|整理|梳理|提供|获取|展示|分析|计算|核对|确认|大概|大约|大致|到底|究竟|具体|现在|当前|如何|咋样|啥"
    r"|分别|分布|拆分|拆开|划分|细分|维度|排序|表现|概况|总体|整体|累计|数量|不同(?!意)|从高到低|按照|根据|新增|咱们?|公司|这边|赶紧|尽快|顺便|简单"
    r"|方便|能不能|能否|可不可以|有没有|[涨跌]了|[涨跌]幅|产生|达到|[啦哈呗哇嗯咯呐](?![\u3400-\u9fff])",
    re.IGNORECASE | re.ASCII,
)
