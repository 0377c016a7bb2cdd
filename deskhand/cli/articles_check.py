"""What `doctor` says of the help articles."""

from contextlib import closing

from deskhand import layout
from deskhand.knowledge.articles import read_article
from deskhand.knowledge.errors import Unreadable
from deskhand.knowledge.folder import scan
from deskhand.settings import settings


def check_articles() -> str:
    folder = layout.root() / "knowledge"
    faults, read, restricted = [], 0, 0
    for path in scan(folder):
        try:
            entries = read_article(folder, path)
        except Unreadable as fault:
            faults.append(f"knowledge/{path} is left out. {fault}")
        else:
            read += 1
            restricted += bool(entries[0].roles)
    finding = f"{read:,} in knowledge/, {restricted:,} with roles; searched by words"
    if model := settings().embedding_model:
        finding += f" and with {model} (configured, not called; `deskhand doctor --model` calls it)"
    return "\n  ".join([finding, *(f"! {each}" for each in faults)])


def check_embeddings(model: str) -> str:
    from deskhand.knowledge.embeddings import Embeddings

    with closing(Embeddings(model)) as embeddings:
        (vector,) = embeddings.embed(["Where is my order?"], settings().model_timeout)
    return f"{model} gives vectors of {len(vector):,} numbers"
