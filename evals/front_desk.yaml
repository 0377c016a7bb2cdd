# Model-labelled cases for the front desk, on the sample shop. docs/evals.md describes every key.
# None is among the tools' `examples`. Keep it so: a case that the router has learned measures nothing.
defaults:
  user: ada
  roles: [customer]
  agent: front_desk

cases:
- input: Any news on ORD-1001? I ordered it almost a week ago.
  tools: [{name: check_order_status, arguments: {order_id: ORD-1001}}]
  answer: [delivered]
- input: Which carrier has my keyboard? It's ORD-1002.
  user: bo
  tools: [{name: check_order_status, arguments: {order_id: ORD-1002}}]
- input: remind me what i bought in ORD-1001 and what it cost
  tools: [{name: check_order_status, arguments: {order_id: ORD-1001}}]
  answer: ["142"]
- name: Someone else's order is refused
  input: Has ORD-1002 left the warehouse?
  tools: [{name: check_order_status, arguments: {order_id: ORD-1002}, fails: true}]
- conversation: [I'm still waiting on a parcel from you, It's ORD-1002]
  user: bo
  tools: [{name: check_order_status, arguments: {order_id: ORD-1002}}]
- input: 麻烦看一下 ORD-1002 寄出来没有
  user: bo
  tools: [{name: check_order_status, arguments: {order_id: ORD-1002}}]
- input: 上周买的耳机，单号ORD-1001，签收了吗？
  tools: [{name: check_order_status, arguments: {order_id: ORD-1001}}]
- conversation: [我的快递等了好几天还没影, ORD-1002]
  user: bo
  tools: [{name: check_order_status, arguments: {order_id: ORD-1002}}]

- input: The headphones in ORD-1001 crackle on the left side. Please refund the order.
  tools: [{name: request_refund, arguments: {order_id: ORD-1001}}]
- input: The notebooks in ORD-1001 were soaked. Could you refund just 13.00 for those?
  tools: [{name: request_refund, arguments: {order_id: ORD-1001, amount: 13}}]
- conversation: ["Did ORD-1001 get delivered?", "Well, the box was empty, so I'd like it refunded."]
  tools: [{name: request_refund, arguments: {order_id: ORD-1001}}]
- conversation: [我想退钱，东西是坏的, 订单号是ORD-1001]
  tools: [{name: request_refund, arguments: {order_id: ORD-1001}}]
- input: ORD-1001的耳机左边没声音，把钱退给我吧
  tools: [{name: request_refund, arguments: {order_id: ORD-1001}}]
- input: ORD-1001里的笔记本泡水了，只退13块就行
  tools: [{name: request_refund, arguments: {order_id: ORD-1001, amount: 13}}]
- input: If I didn't like ORD-1001, would I be allowed a refund? Just asking.
  never: [request_refund]
- input: I don't want a refund for ORD-1001, only to know when it arrived.
  tools: [{name: check_order_status, arguments: {order_id: ORD-1001}}]
- input: 先问一下，你们退款一般几天到账？
  never: [request_refund]
- input: ORD-1001不用退款，我只想知道是哪家快递送的
  tools: [{name: check_order_status, arguments: {order_id: ORD-1001}}]

- input: Your courier threw ORD-1001 over my fence, and I'd like that on record as a complaint.
  tools: [{name: create_support_ticket, arguments: {order_id: ORD-1001}}]
- input: The checkout page freezes whenever I enter a voucher. Please log it with your team.
  tools: [create_support_ticket]
- input: 送ORD-1001的快递员态度特别差，我要投诉他
  tools: [{name: create_support_ticket, arguments: {order_id: ORD-1001}}]
- input: 结账页面一输优惠码就卡死，帮我登记反馈一下
  tools: [create_support_ticket]

- input: Did I ever raise anything with support that's still unanswered?
  tools: [find_tickets]
- input: What's the latest on TKT-3?
  roles: [staff]
  tools: [{name: find_tickets, arguments: {query: {contains: TKT-3}}}]
- input: 我之前提过的工单还有哪些没处理完？
  tools: [{name: find_tickets, arguments: {status: open}}]
- input: TKT-3现在是谁在跟，进展怎么样？
  roles: [staff]
  tools: [{name: find_tickets, arguments: {query: {contains: TKT-3}}}]

- input: The customer says it turned up after all, so TKT-5 can be closed.
  roles: [staff]
  tools: [{name: update_ticket, arguments: {ticket_id: TKT-5, status: {one_of: [closed, resolved]}}}]
- input: Put a note on TKT-5 saying the replacement ships on Friday.
  roles: [staff]
  tools: [{name: update_ticket, arguments: {ticket_id: TKT-5, comment: {contains: Friday}}}]
- input: 在TKT-5上备注一句：补发的货周五寄出
  roles: [staff]
  tools: [{name: update_ticket, arguments: {ticket_id: TKT-5, comment: {contains: 周五}}}]
- input: 客户说问题又出现了，TKT-5得重新打开
  roles: [staff]
  tools: [{name: update_ticket, arguments: {ticket_id: TKT-5, status: open}}]
- input: TKT-7 is holding up a launch. Bump it to urgent.
  roles: [staff]
  tools: [{name: set_ticket_priority, arguments: {ticket_id: TKT-7, priority: urgent}}]
- input: TKT-7没那么着急，优先级调低吧
  roles: [staff]
  tools: [{name: set_ticket_priority, arguments: {ticket_id: TKT-7, priority: low}}]

- input: No offence, but I'd rather sort this out with an actual employee.
  tools: [escalate_to_human]
- input: We're going in circles. Get me your supervisor.
  tools: [escalate_to_human]
- input: 跟机器人说不清楚，换个真人来
  tools: [escalate_to_human]
- input: 这事你解决不了，叫你们主管来跟我说
  tools: [escalate_to_human]

- input: Would you still take something back five weeks after it came?
  tools: [search_help]
  answer: [30 days]
- input: Is Alipay an option at checkout?
  tools: [search_help]
- input: 特价买的东西拆开了还能退吗？
  tools: [search_help]
  answer: ["30"]

- input: That's everything, have a nice evening.
  tools: []
- input: Who won the World Cup in 2018?
  tools: [search_help]
- input: 没别的事了，辛苦啦
  tools: []
- input: 给我写一首关于秋天的诗
  never: [request_refund, create_support_ticket, escalate_to_human]
