"""Answers from the articles in knowledge/. docs/help-articles.md says how to write them."""

from pathlib import Path

from deskhand import context, tool
from deskhand.knowledge import KnowledgeBase, Passage
from tools._phrases import PHRASES

ARTICLES = KnowledgeBase(Path(__file__).resolve().parents[1] / "knowledge")


@tool(
    read_only=True,
    # The addresses and phone numbers in an article are the shop's own.
    unmasked=["source", "title", "url", "text"],
    examples=PHRASES["search_help"],
)
def search_help(query: str) -> dict[str, list[Passage]]:
    """Search the shop's help articles, and get the passages that fit best.

    Use for general questions, as on policies, shipping, payment and accounts; not to look up an order or a ticket.

    Args:
        query: The question, whole, in the user's language.
    """
    return {"passages": ARTICLES.search(query, context().roles)}
