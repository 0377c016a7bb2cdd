"""How people ask for comparisons, charts and files, for the router and the offline model. Model-written.

Each tool's ways of asking are filled with the same subjects, so that a metric or a period speaks for none of them
and the verb decides.
"""

from itertools import cycle

from deskhand.language import is_chinese

# "Year" stays out: the offline model passes over a tool's own words, and must not drop "the year before".
_SUBJECTS = ["revenue by region last month", "orders by status", "daily order volume in the last 30 days"]
_CHINESE_SUBJECTS = ["按地区统计收入", "各产品的销量排名"]

_ASKS = {
    "compare_periods": [
        "Compare {} with the month before",
        "Compare {} with the previous period",
        "Compare {}",
        "Growth in {}",
        "Compare {} against the one before",
        "Compare that",
        "Compare them",
        "Compare revenue by region this month with last month",
        "Compare it with the week before",
        "This vs that",
        "This versus that",
        "One vs the other",
        "One versus the other",
        "How did it change?",
        "How much did it change?",
        "Did it go up or down?",
        "Is it up or down?",
        "What was the growth?",
        "Growth",
        "How much did it grow?",
        "Did it grow or fall compared to the previous period?",
        "Set it against the previous period",
        "What's the difference between them?",
        "The difference",
        "Percentage increase or decrease",
        "Was there an increase or a decrease?",
        "Give me a comparison",
        "A comparison",
        "对比{}",
        "比较{}",
        "{}环比",
        "{}增长了多少",
        "对比一下",
        "比较一下",
        "相比怎么样",
        "环比增长",
        "多了还是少了",
        "上升还是下降",
        "环比变化",
        "比較",
    ],
    "draw_chart": [
        "Chart {}",
        "Plot {}",
        "Draw a graph of {}",
        "Visualize {} as a chart",
        "Graph {}",
        "Chart that",
        "Chart it",
        "画",
        "画{}的图表",
        "画一下{}的图",
        "Draw a chart",
        "Plot it",
        "Plot that over time",
        "Can I see that as a graph?",
        "Show me a bar chart",
        "Make a bar graph",
        "A line chart over time",
        "Give me a line graph",
        "Visualize these",
        "Visualise that",
        "Visualise it as a picture",
        "I'd like a picture or diagram",
        "Turn this into a diagram",
        "画{}的图",
        "{}柱状图",
        "用图表展示{}",
        "画出{}的折线图",
        "画一张图",
        "画个图看看",
        "画图",
        "给我看趋势图",
        "把这些画成图表",
        "生成走势图",
        "绘制条形图",
        "把结果可视化",
        "畫出圖表",
    ],
    "export_report": [
        "Export {} as a CSV",
        "Download {}",
        "Generate a report of {}",
        "Send me an Excel file of {}",
        "Export {}",
        "Export that",
        "Download it",
        "Can I get this as a file?",
        "Create a report for me",
        "Make a report",
        "Save these numbers to CSV",
        "I need a downloadable report",
        "Put the results in a spreadsheet",
        "Build the spreadsheet",
        "Dump it all to a file",
        "Make me a report I can share with my boss",
        "Prepare an xlsx",
        "Produce the annual report",
        "Write the table out to a file",
        "Export a workbook with a chart",
        "导出{}",
        "下载{}",
        "生成一份{}的报告",
        "导出{}的报表",
        "导出",
        "Export the workbook and its chart",
        "下载",
        "下载一下{}",
        "请下载{}",
        "把这些数据导出成表格",
        "导出为CSV文件",
        "给我一份Excel报表",
        "帮我做一份月度报告",
        "把结果保存成文件",
        "导出带图表的Excel",
    ],
}


def _filled(asks: list[str]) -> list[str]:
    subjects = {False: cycle(_SUBJECTS), True: cycle(_CHINESE_SUBJECTS)}
    return [ask.format(next(subjects[is_chinese(ask)])) if "{}" in ask else ask for ask in asks]


PHRASES = {name: _filled(asks) for name, asks in _ASKS.items()}
NOT_FOR = {
    "compare_periods": ["Compare across regions"],
    "draw_chart": ["Show it as a table"],
    "export_report": ["Import this spreadsheet", "Upload a file", "导入这个表格"],
}
