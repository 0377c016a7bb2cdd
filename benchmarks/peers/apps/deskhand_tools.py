"""The `tools/` of the Deskhand project. Its write has the strictest guarantee: it never runs twice."""

from benchmarks.peers import shop
from deskhand import Agent, tool

agent = Agent(name="shop", description="Orders and parcels.", prompt=shop.PROMPT)
agent.add_tool(tool(read_only=True)(shop.find_order))
agent.add_tool(tool(shop.open_ticket))
agent.add_tool(tool(slow=True)(shop.open_claim))
agent.add_tool(tool(read_only=True)(shop.search_help))
agent.add_tool(tool(idempotent=True)(shop.change_delivery))
agent.add_tool(tool(approval="staff")(shop.request_refund))
