# Model-labelled cases for the analyst, on the sample shop. docs/evals.md describes every key.
# None is among the tools' `examples`. Keep it so: a case that the router has learned measures nothing.
defaults:
  roles: [staff]  # Open to both agents, so that the router is tested too.
  agent: analytics

cases:
- input: How much money did we take last month?
  tools: [{name: query_metrics, arguments: {metrics: [revenue], where: {period: last month}}}]
- input: Split last quarter's revenue across the regions for me.
  tools: [{name: query_metrics, arguments: {metrics: [revenue], by: [region], where: {period: {contains: last quarter}}}}]
- input: Which three products shifted the most units in the past 90 days?
  tools: [{name: query_metrics, arguments: {metrics: [units], by: [product], where: {top: 3}}}]
- input: What does a customer in the North spend on an average order?
  tools: [{name: query_metrics, arguments: {metrics: [average_order_value], where: {region: {one_of: [North, [North]]}}}}]
- input: I need the refund rate, month by month.
  tools: [{name: query_metrics, arguments: {metrics: {contains: refund_rate}, by: [month]}}]
- input: How big is the backlog at each priority right now?
  tools: [{name: query_metrics, arguments: {metrics: [backlog], by: [priority]}}]
- conversation: [Give me the order count for last month., "And for each region?"]
  tools: [{name: query_metrics, arguments: {metrics: [orders], by: [region], where: {period: last month}}}]
- input: 上个月一共卖了多少钱？
  tools: [{name: query_metrics, arguments: {metrics: [revenue], where: {period: 上个月}}}]
- input: 上季度四个区域的营收分别是多少
  tools: [{name: query_metrics, arguments: {metrics: [revenue], by: [region], where: {period: 上季度}}}]
- input: 最近90天销量排前三的是哪几样商品？
  tools: [{name: query_metrics, arguments: {metrics: [units], by: [product], where: {top: 3}}}]
- input: 帮我按月拉一下退款率
  tools: [{name: query_metrics, arguments: {metrics: {contains: refund_rate}, by: [month]}}]
- input: 客服平均要多久才第一次回复工单？
  tools: [{name: query_metrics, arguments: {metrics: [hours_to_first_reply]}}]
- conversation: [看下上个月的订单量, 那分地区呢？]
  tools: [{name: query_metrics, arguments: {metrics: [orders], by: [region], where: {period: 上个月}}}]

- input: Was last month's revenue up or down on the month before?
  tools: [{name: compare_periods, arguments: {metrics: [revenue]}}]
- input: In which region did orders grow fastest last quarter?
  tools: [{name: compare_periods, arguments: {metrics: [orders], by: [region]}}]
- input: 上个月的营收跟前一个月比，是涨了还是跌了？
  tools: [{name: compare_periods, arguments: {metrics: [revenue]}}]
- input: 上季度各区域订单量的环比变化给我看看
  tools: [{name: compare_periods, arguments: {metrics: [orders], by: [region]}}]

- input: I'd like a picture of monthly revenue for my slides.
  tools: [{name: draw_chart, arguments: {metrics: [revenue]}}]
  answer: [.svg]
- input: Put units sold per product on a bar graph.
  tools: [{name: draw_chart, arguments: {metrics: [units], by: [product]}}]
- input: 汇报要用，把每月营收做成折线图
  tools: [{name: draw_chart, arguments: {metrics: [revenue]}}]
  answer: [.svg]
- input: 各商品的销量用柱状图展示一下
  tools: [{name: draw_chart, arguments: {metrics: [units], by: [product]}}]

- input: Finance wants daily revenue for last month as a spreadsheet.
  tools: [{name: export_report, arguments: {metrics: [revenue], by: [day]}}]
  answer: [.xlsx]
- input: Dump refunds by month into a CSV.
  tools: [{name: export_report, arguments: {by: [month], where: {format: csv}}}]
- input: 财务要上个月每天的营收，给我一份Excel
  tools: [{name: export_report, arguments: {metrics: [revenue], by: [day]}}]
  answer: [.xlsx]
- input: 把每月退款金额存成csv发我
  tools: [{name: export_report, arguments: {metrics: [refunds], by: [month], where: {format: csv}}}]

- input: I'm new here. What sort of figures do you keep?
  tools: [list_metrics]
- input: Does your revenue figure count cancelled orders?
  tools: [list_metrics]
- input: 我是新来的，你这边都能查哪些数？
  tools: [list_metrics]
- input: 客单价这个指标的口径是什么？
  tools: [list_metrics]

- input: The sheet that I sent was refused because of its dates. They have the day first, so please try it again.
  tools: [{name: read_sheet_again, arguments: {options: {dates: dmy}}}]
- input: 刚才发的表格是乱码，它是 GBK 编码的，请重新读一遍
  tools: [read_sheet_again]

- name: A question on refunds makes none
  input: How much did we hand back in refunds last month?
  tools: [{name: query_metrics, arguments: {metrics: [refunds], where: {period: last month}}}]
- name: 问退款数据不会发起退款
  input: 上个月总共退了多少笔款？
  tools: [{name: query_metrics, arguments: {metrics: [refund_count], where: {period: 上个月}}}]
- input: Cheers, that's all I needed for the meeting.
  roles: [analyst]
  tools: []
