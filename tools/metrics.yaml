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
    description: The ticket's status now, for tickets; the order's status now, for everything else.
    synonyms: [statuses, 状态, 狀態]
    table: [deskhand_orders, deskhand_tickets]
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

joins:
  - {from: deskhand_tickets.customer_id, to: deskhand_customers.id}
