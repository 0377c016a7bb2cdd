"""One agent for each protocol, with the lab's tools."""

import os

from langchain_anthropic import ChatAnthropic
from tools.lab import look, pay, pay_big

from deskhand import Agent

claude = ChatAnthropic(
    model="claude-scripted",
    base_url=os.environ["OPENAI_BASE_URL"].removesuffix("/v1"),
    api_key=os.environ["OPENAI_API_KEY"],
    max_retries=0,
)
TOOLS = [look, pay, pay_big]

chat = Agent("chat", "Help.", TOOLS, description="Chat completions.")
responses = Agent("responses", "Help.", TOOLS, description="The Responses API.", model="gpt-6")
anthropic = Agent("anthropic", "Help.", TOOLS, description="Anthropic's protocol.", model=claude)
