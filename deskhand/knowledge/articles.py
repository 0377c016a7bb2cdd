"""Reading one file as an article, split into passages at its headings."""

import re
from collections.abc import Iterator
from pathlib import Path

from deskhand.knowledge.errors import Unreadable
from deskhand.knowledge.formats import convert
from deskhand.knowledge.front_matter import COMMENT, split_front_matter
from deskhand.knowledge.passage import Entry, Passage
from deskhand.sources import web_address

MAX_FILE_BYTES = 50 * 2**20
MAX_PASSAGE = 2000
_MAX_HEADING = 200
# A fenced block is matched so that a `#` inside it is passed over.
_HEADING = re.compile(
    r"^ {0,3}(?:(?P<fence>```|~~~)(?s:.*?)(?:^ {0,3}(?P=fence)|\Z)"
    r"|(?P<hashes>#{1,6})(?:[ \t]+|(?=[^\0-\x7f]))(?P<text>.+)"
    r"|(?P<underlined>\w.*+)\n(?P<line>={3,}|-{3,})[ \t]*$)",
    re.MULTILINE,
)
_BREAKS = [re.compile(each) for each in (r"\n[ \t]*\n", r"[.!?]\s|[。！？]", r"\n", r"\s")]
"""Where to cut a long section, best first."""


def read_article(folder: Path, source: str) -> list[Entry]:
    """Raises Unreadable."""
    path = folder / source
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Unreadable(f"It is over {MAX_FILE_BYTES >> 20} MB; split it.")
        converted = convert(path.suffix.lower(), path.read_bytes())
    except OSError as error:
        raise Unreadable(f"It cannot be opened ({error.strerror}); check its permissions.") from None
    front, body = split_front_matter(_storable(converted.markdown))
    body = COMMENT.sub("", body)  # The author's notes, which no reader of the page would see.
    sections = list(_sections(body))
    top_heading = next((headings[1] for headings, _ in sections if 1 in headings), None)
    title = _one_line(front.title or converted.title or top_heading or re.sub("[-_]+", " ", path.stem))
    url, name = web_address(front.url or converted.url), _storable(source)
    passages = []
    for headings, text in sections:
        trail = " › ".join(each for each in headings.values() if each != title)
        passages += [Passage(name, title, url, f"{trail}\n\n{part}".lstrip()) for part in _parts(text)]
    if not passages and body.strip():  # It is all headings.
        passages = [Passage(name, title, url, part) for part in _parts(body)]
    if not passages:
        raise Unreadable("It has no text; write some, or remove it.")
    return [Entry(passage, source, front.roles) for passage in passages]


def _sections(body: str) -> Iterator[tuple[dict[int, str], str]]:
    """Yield the text under each heading, with that heading and those above it, by level."""
    headings: dict[int, str] = {}
    start = 0
    for found in _HEADING.finditer(body):
        if found["fence"]:
            continue
        yield headings, body[start : found.start()]
        level = len(found["hashes"]) if found["hashes"] else 1 if "=" in found["line"] else 2
        headings = {above: text for above, text in headings.items() if above < level}
        headings[level] = _one_line((found["text"] or found["underlined"]).removesuffix(" " + "#" * level))
        start = found.end()
    yield headings, body[start:]


def _parts(text: str) -> Iterator[str]:
    """Cut a section into parts of at most MAX_PASSAGE characters, none of them a scrap."""
    text, start = text.strip(), 0
    while (left := len(text) - start) > MAX_PASSAGE:
        longest = min(MAX_PASSAGE, left * 2 // 3)
        earliest, latest = start + longest // 2, start + longest
        ends = ([each.end() for each in pattern.finditer(text, earliest, latest)] for pattern in _BREAKS)
        end = next((found[-1] for found in ends if found), latest)
        if part := text[start:end].strip():
            yield part
        start = end
    if left:
        yield text[start:].strip()


def _one_line(text: str) -> str:
    return _storable(" ".join(text.split())[:_MAX_HEADING])


def _storable(text: str) -> str:
    """A PDF or a file's name may hold half a character."""
    return text.encode(errors="replace").decode()
