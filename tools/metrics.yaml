# What the analytics agent can measure. docs/analytics.md describes every key.

metrics:
  revenue:
    description: Price times quantity of all items ordered, by order date. Cancelled orders are left out; refunds are not taken off.
    synonyms: [sales, sales data, sales figures, turnover, income, best selling, top selling, takings, did we make, have we made, we made, did we earn, we earned, money came in,
      卖了多少钱, 赚了多少, 卖得最好, 卖得最差, 流水, 销售金额, 销售总额, 成交额, 销售额, 销售数据, 销售, 收入, 营收, 营业额, 业绩, 銷售額]
    table: deskhand_order_items
    sum: quantity * price_cents
    scale: 0.01
    where: deskhand_orders.status <> 'cancelled'
    time: deskhand_orders.placed_at
    never_mix: currency
  orders:
    description: Number of orders placed, by order date. Cancelled orders count.
    synonyms: [order count, order volume, 多少单, 几单, 单量, 订单, 订单数, 订单量, 订单数量, 訂單]
    table: deskhand_orders
    count: id
    time: placed_at
  units:
    description: Number of items ordered, by order date. Cancelled orders are left out.
    synonyms: [units sold, items sold, how many items, quantity, 多少件, 销售数量, 销量, 销售量, 件数]
    table: deskhand_order_items
    sum: quantity
    where: deskhand_orders.status <> 'cancelled'
    time: deskhand_orders.placed_at
  average_order_value:
    description: Mean total of an order, by order date. Cancelled orders are left out.
    synonyms: [average order, average order size, average basket, basket size, aov, 客单价, 平均客单价, 平均订单金额]
    table: deskhand_orders
    avg: total_cents
    scale: 0.01
    round: 2
    where: status <> 'cancelled'
    time: placed_at
    never_mix: currency
  refunds:
    description: Money refunded, by refund date. Refunds of cancelled orders count.
    synonyms: [refund, refunded, refund amount, 退了多少钱, 退款, 退款额, 退款金额, 退款总额]
    table: deskhand_refunds
    sum: amount_cents
    scale: 0.01
    time: created_at
    never_mix: currency
  refund_count:
    description: Number of refunds, by refund date. Refunds of cancelled orders count.
    synonyms: [number of refunds, how many refunds, 多少笔退款, 几笔退款, 退款单量, 退款数, 退款笔数, 退款数量]
    table: deskhand_refunds
    count: id
    time: created_at
    through: deskhand_orders
  refund_rate:
    description: Refunds made in the period for each order placed in it, as a fraction. Cancelled orders count.
    synonyms: [退款率]
    ratio: [refund_count, orders]
    round: 4
  tickets:
    description: Number of tickets opened, by opening date, whatever their status now. Hand-offs to staff count.
    synonyms: [support tickets, ticket count, ticket volume, 工单, 工单数, 工单量, 工单数量, 工單]
    table: deskhand_tickets
    count: id
    time: created_at
    through: deskhand_orders
  backlog:
    description: Number of tickets that are open or in progress now. It has no history, so it takes no period.
    synonyms: [ticket backlog, unresolved tickets, 积压, 积压工单, 积压的工单, 积压了多少工单, 工单积压, 未解决工单]
    table: deskhand_tickets
    count: id
    where: status in ('open', 'in_progress')
    through: deskhand_orders
  hours_to_first_reply:
    description: Mean hours from opening a ticket to the first reply by staff, by opening date. Tickets with no reply yet are left out.
    synonyms: [time to first reply, first reply time, first response time, response time, first reply, first response, reply time, 首次响应时间, 首次回复时间, 响应时间]
    table: deskhand_tickets
    avg: hours_between(created_at, first_reply_at)
    round: 2
    time: created_at
  hours_to_resolution:
    description: Mean hours from opening a ticket to resolving or closing it, by the date of that. Unresolved tickets are left out.
    synonyms: [time to resolution, resolution time, time to resolve, take to resolve, 解决时间, 解决时长, 处理时长]
    table: deskhand_tickets
    avg: hours_between(created_at, resolved_at)
    round: 2
    time: resolved_at
  hand_offs:
    description: Number of tickets opened by passing a conversation to staff, by opening date.
    synonyms: [handoffs, escalations, escalated, 转人工, 转人工数]
    table: deskhand_tickets
    count: id
    where: kind = 'hand_off'
    time: created_at
    through: deskhand_orders
  desk_tickets:
    description: Number of tickets opened in Deskhand, by opening date. Imported tickets are left out.
    table: deskhand_tickets
    count: id
    where: external_id is null
    time: created_at
    through: deskhand_orders
  hand_off_rate:
    description: Hand-offs as a fraction of the tickets opened in Deskhand. Imported tickets, and conversations that made no ticket, do not count.
    synonyms: [handoff rate, escalation rate, 转人工率]
    ratio: [hand_offs, desk_tickets]
    round: 4

  # The desk itself, from its history. An empty `graph` marks the engine's own jobs.
  conversations:
    description: Number of conversations with the desk, by the date that each began. Runs of other graphs are left out.
    synonyms: [chats, conversation count, conversation volume, 对话, 对话数, 对话量, 会话, 会话数, 会话量, 對話]
    table: deskhand_threads
    count: id
    where: graph = 'desk'
    time: created_at
  concluded_conversations:
    description: Conversations that have ended in any way or needed a person, by the date that each began.
    synonyms: [已结束的对话, 已结束的会话]
    table: deskhand_threads
    count: id
    where: graph = 'desk' and (needed_person or status in ('done', 'handed_off', 'failed', 'cancelled'))
    time: created_at
  self_served_conversations:
    description: Conversations whose last job is done, and that never had a hand-off, a take-over or an approval by staff. By the date that each began.
    synonyms: [自助解决数, 自助解决的对话]
    table: deskhand_threads
    count: id
    where: graph = 'desk' and status = 'done' and not needed_person
    time: created_at
  self_service_rate:
    description: Conversations resolved with no person, as a fraction of those concluded. Failed and cancelled ones count against it; those still open with the assistant do not count.
    synonyms: [containment rate, deflection rate, automation rate, resolved with no person, resolved without a person, resolved without a human, resolved without staff,
      conversations resolved with no person, conversations were resolved with no person, conversations resolved without a human, conversations were resolved without a human,
      share resolved with no person, share resolved without a human, share of conversations resolved with no person, share of conversations resolved without a human,
      share of conversations were resolved with no person, share of conversations were resolved without a human,
      自助解决率, 自动解决率, 无人工解决率, 机器人解决率]
    ratio: [self_served_conversations, concluded_conversations]
    round: 4
  jobs:
    description: Number of jobs (a message to answer, or a run of a graph), by the date sent, whatever their status.
    synonyms: [job count, jobs ran, jobs run, 任务, 任务数, 任务量]
    table: deskhand_jobs
    count: id
    where: graph <> '' and status is not null
    time: created_at
  approvals:
    description: Number of calls that waited for an approver, by the date that they began to wait. Users' own confirmations are left out.
    synonyms: [approval count, approval requests, 审批, 审批数, 审批量]
    table: deskhand_audit
    count: id
    where: approver is not null and approver <> 'user'
    time: created_at
  hours_to_approval:
    description: Mean hours that an approval waited until it was approved, rejected or expired, by the date that it began to wait. Those withdrawn or still waiting are left out.
    synonyms: [approval time, approval wait, approval wait time, approval waiting time, waiting time for approvals, time to approval, approvals wait, approvals take,
      审批时长, 审批时间, 审批等待时间, 审批等待时长, 审批要等多久]
    table: deskhand_audit
    avg: hours_between(created_at, decided_at)
    round: 2
    where: approver is not null and approver <> 'user' and verdict in ('approved', 'rejected', 'expired')
    time: created_at
  tool_calls:
    description: Number of tool calls that ran, by their job's date. Those refused or rejected before they ran are left out.
    synonyms: [工具调用, 工具调用数, 工具调用次数]
    table: deskhand_calls
    count: id
    where: seconds is not null and deskhand_jobs.graph <> ''
    time: created_at
  tool_failures:
    description: Tool calls that ran and gave an error or an unknown outcome, by their job's date. A tool's own refusal, such as of an unknown order, counts.
    synonyms: [tool errors, failed tool calls, tool calls failed, 工具失败, 工具失败次数, 工具调用失败, 工具报错]
    table: deskhand_calls
    count: id
    where: seconds is not null and status in ('error', 'unknown') and deskhand_jobs.graph <> ''
    time: created_at
  tool_failure_rate:
    description: Tool failures as a fraction of the tool calls that ran.
    synonyms: [tool error rate, 工具失败率, 工具调用失败率, 工具错误率]
    ratio: [tool_failures, tool_calls]
    round: 4
  tokens:
    description: Tokens sent to and written by models, as their providers counted them, by the job's date.
    synonyms: [token usage, tokens used, token用量, token消耗, 词元, 令牌数]
    table: deskhand_usage
    sum: input_tokens + output_tokens
    where: deskhand_jobs.graph <> ''
    time: deskhand_jobs.created_at
  input_tokens:
    description: Tokens sent to models, by the job's date.
    synonyms: [prompt tokens, 输入token, 输入词元]
    table: deskhand_usage
    sum: input_tokens
    where: deskhand_jobs.graph <> ''
    time: deskhand_jobs.created_at
  output_tokens:
    description: Tokens written by models, by the job's date.
    synonyms: [completion tokens, 输出token, 输出词元]
    table: deskhand_usage
    sum: output_tokens
    where: deskhand_jobs.graph <> ''
    time: deskhand_jobs.created_at

dimensions:
  region:
    description: The customer's region.
    synonyms: [regions, regional, area, 地区, 区域, 地區]
    table: deskhand_customers
    column: region
  product:
    description: The product ordered.
    synonyms: [products, 产品, 商品, 產品]
    table: deskhand_order_items
    column: product
  status:
    description: The status now of the ticket, conversation, job or call that is counted; for the shop's other figures, of the order.
    synonyms: [statuses, 状态, 狀態]
    table: [deskhand_orders, deskhand_tickets, deskhand_threads, deskhand_jobs, deskhand_calls, deskhand_audit]
    column: status
    values:
      pending: [待处理]
      processed: [已处理]
      shipped: [已发货]
      delivered: [已送达, 已签收]
      cancelled: [canceled, 已取消]
      open: [未处理]
      in_progress: [处理中]
      resolved: [已解决]
      closed: [已关闭]
      failed: [失败]
  priority:
    description: The ticket's priority.
    synonyms: [priorities, 优先级]
    table: deskhand_tickets
    column: priority
    values: {low: [低], normal: [普通], high: [高], urgent: [紧急]}
  currency:
    description: The order's currency.
    synonyms: [currencies, 币种, 货币]
    table: deskhand_orders
    column: currency
  agent:
    description: The desk's agent that answered or used the tokens. Not a member of staff.
    synonyms: [智能体]
    table: [deskhand_jobs, deskhand_usage]
    column: agent
  model:
    description: The language model that used the tokens.
    synonyms: [模型]
    table: deskhand_usage
    column: model
  tool:
    description: The tool that was called.
    synonyms: [工具]
    table: [deskhand_calls, deskhand_audit]
    column: tool
  verdict:
    description: How an approval ended. Empty while it waits.
    synonyms: [审批结果]
    table: deskhand_audit
    column: verdict
    values: {approved: [已批准], rejected: [已拒绝], expired: [已过期], withdrawn: [已撤回]}
  workflow:
    description: The graph that ran the job.
    synonyms: [工作流]
    table: deskhand_jobs
    column: graph
  user:
    description: Whose conversation it was. Use it only when asked about users.
    synonyms: [按用户, 各用户, 每个用户, 哪个用户, 哪些用户]
    table: [deskhand_threads, deskhand_audit]
    column: user_id
    personal: true

joins:
  - {from: deskhand_tickets.customer_id, to: deskhand_customers.id}
