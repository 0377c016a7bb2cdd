"""A composite: steps that always go together are one tool, so the model makes one call and skips none."""

import asyncio
import os
from typing import Annotated, Any

import aiohttp
from pydantic import Field

from deskhand import ToolError, tool

TIMEOUT = aiohttp.ClientTimeout(total=5)
Symbol = Annotated[str, Field(pattern=r"^[A-Z0-9.]{1,10}$", description="The ticker, such as ACME.")]


async def _fetch(what: str, symbol: str) -> Any:
    url = f"{os.environ['MARKET_URL']}/{what}"
    try:
        async with aiohttp.request("GET", url, params={"symbol": symbol}, timeout=TIMEOUT) as reply:
            if reply.status == 404:
                raise ToolError(f"No stock has the ticker {symbol}. Ask the user to check it.")
            reply.raise_for_status()
            return await reply.json()
    except (aiohttp.ClientError, TimeoutError):
        raise ToolError(f"The {what} service is not answering. Tell the user to try again later.") from None


@tool(read_only=True)
async def get_stock_price(symbol: Symbol) -> dict:
    """Get a stock's latest price. Use when only the quote is wanted."""
    quote = await _fetch("price", symbol)
    return {"price": quote["price"], "currency": quote["currency"]}


@tool(read_only=True)
async def get_stock_news(symbol: Symbol) -> list[str]:
    """Get the five newest headlines about a company. Use for what is being written about it."""
    return [story["title"] for story in (await _fetch("news", symbol))[:5]]


@tool(read_only=True, examples=["How is ACME stock doing?", "ACME的股价和新闻"])
async def query_stock_and_news(symbol: Symbol) -> dict:
    """Get a stock's price together with its news. Use when the user asks how a share is doing, or why."""
    quote, news = await asyncio.gather(get_stock_price(symbol), _news_if_any(symbol))
    return {"symbol": symbol, **quote, **news}


async def _news_if_any(symbol: str) -> dict:
    try:
        return {"news": await get_stock_news(symbol)}
    except ToolError as error:
        # A price is still worth having. The key must not be "error", which would fail the whole call.
        return {"note": str(error)}
