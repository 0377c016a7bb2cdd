"""What helpdesks call a ticket's fields, statuses and priorities. In each list the best name comes first."""

import re
from collections.abc import Mapping

from deskhand.errors import InvalidInput, suggest
from deskhand.importing.names import snake
from deskhand.importing.options import quoted

FIELDS = {
    "id": "ticket_id issue_key ticket_number ticket_no number case_number id key ticket 工单编号 工单号 工单id 编号",
    "subject": "subject ticket_subject summary short_description title 工单标题 标题 主题 概要",
    "description": "description ticket_description body details content 问题描述 工单描述 工单内容 描述 内容",
    "status": "status ticket_status state incident_state 工单状态 处理状态 状态",
    "priority": "priority ticket_priority 优先级 紧急程度",
    "customer": "requester_email customer_email contact_email reporter_email caller_email email email_address "
    "客户邮箱 邮箱 customer_id user_id requester_id contact_id reporter_id caller_id 客户id 客户编号 用户id "
    "customer requester reporter caller customer_name requester_name full_name 客户 客户名称 提交人 报告人",
    "order": "order_id order_number order_no order 订单号 订单编号",
    "created": "created_at created created_time created_date date_created creation_date opened_at opened "
    "sys_created_on created_on ticket_created_timestamp ticket_created_date ticket_created "
    "创建时间 创建日期 提交时间",
    "first_reply": "first_reply_at first_response_at first_responded_at initial_response_time "
    "custom_field_date_of_first_response first_response_time first_response_time_in_hrs "
    "first_reply_time_in_minutes first_reply_time_min first_reply_time_hrs 首次响应时间 首次回复时间",
    "resolved": "resolved_at solved_at resolved resolved_time resolution_date ticket_solved_timestamp "
    "ticket_solved_date ticket_solved closed_at closed closed_time "
    "time_to_resolution resolution_time_in_hrs full_resolution_time_in_minutes full_resolution_time_min "
    "full_resolution_time_hrs 解决时间 完成时间 关闭时间",
}
# Freshdesk writes 00:00:00 in these for what has not happened.
ZERO_IS_NEVER = ("first_response_time_in_hrs", "resolution_time_in_hrs")
STATUSES = {
    "open": "open new to_do backlog reopened waiting_for_support selected_for_development "
    "新建 待处理 未处理 待受理 待办 打开 开启",
    "in_progress": "in_progress pending hold on_hold active assigned escalated in_review work_in_progress "
    "pending_customer_response waiting_on_customer waiting_for_customer waiting_on_third_party "
    "awaiting_user_info awaiting_vendor awaiting_problem 处理中 进行中 受理中 已受理 待回复 挂起",
    "resolved": "resolved solved done fixed completed 已解决 已完成 已处理 完成",
    "closed": "closed closed_complete closed_incomplete closed_skipped canceled cancelled declined deleted "
    "已关闭 关闭 已取消",
    "skip": "",
}
PRIORITIES = {
    "low": "low lowest minor trivial planning p4 p5 低 最低",
    "normal": "normal medium moderate none p3 中 中等 普通 一般 标准",
    "high": "high major p2 高 重要",
    "urgent": "urgent critical highest blocker p0 p1 紧急 最高 非常紧急",
}


def spelling(text: str) -> str:
    """Normalise a name for matching: drop case, spaces, and the rank in `5 - Planning`."""
    return snake(re.sub(r"^\d+ ?[-–] ?(?=\D)", "", text)).replace("_", "")


def meanings(known: Mapping[str, str], given: Mapping[str, str], option: str) -> dict[str, str]:
    """Map each helpdesk word to Deskhand's value. The user's own pairs take precedence."""
    for ours in given.values():
        if snake(ours) not in known:
            raise InvalidInput(f"{option} cannot map to {quoted(ours)}. {suggest(ours, known)}")
    usual = {spelling(word): ours for ours, words in known.items() for word in words.split()}
    return usual | {spelling(theirs): snake(ours) for theirs, ours in given.items()}
