"""All of the API's routes. The first whose path fits a request takes it."""

from deskhand.api.agent_server import joining, runs, state, system, threads

ROUTERS = [part.router for part in (joining, runs, threads, state, system)]
