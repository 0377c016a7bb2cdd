"""All of the API's routes. The first whose path fits a request takes it."""

from deskhand.api.agent_server import (
    assistants,
    crons,
    joining,
    protocol,
    runs,
    state,
    store,
    system,
    threads,
)

ROUTERS = [
    part.router for part in (assistants, crons, store, joining, protocol, runs, threads, state, system)
]
