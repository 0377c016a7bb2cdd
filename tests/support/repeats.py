"""Sending each batch of a flow twice."""

from deskhand.engine.scripts import as_repeated
from deskhand.steps import replacing


def twice(flow):
    """As when the reply to each batch is lost."""

    def send(batch):
        yield batch
        return (yield [*map(as_repeated, batch)])

    return replacing(flow, send)
