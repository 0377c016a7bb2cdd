"""A first tool: one HTTP request, with a timeout and errors that the model can act on."""

import os

import aiohttp

from deskhand import ToolError, tool

TIMEOUT = aiohttp.ClientTimeout(total=5)


@tool(read_only=True, examples=["Will it rain in Leeds?", "How cold is it outside?", "北京天气怎么样"])
async def get_weather(city: str) -> dict:
    """Get the weather in a city now. Use when the user asks about rain or temperature; not for forecasts.

    Args:
        city: The city's name, such as Leeds or 北京.
    """
    url = f"{os.environ['WEATHER_URL']}/weather"
    try:
        async with aiohttp.request("GET", url, params={"city": city}, timeout=TIMEOUT) as reply:
            if reply.status == 404:
                raise ToolError(f"There is no city called {city!r}. Ask the user for a larger one nearby.")
            reply.raise_for_status()
            weather = await reply.json()
    except (aiohttp.ClientError, TimeoutError):
        raise ToolError("The weather service is not answering. Tell the user to try again later.") from None
    return {"city": city, "celsius": weather["celsius"], "raining": weather["raining"]}
