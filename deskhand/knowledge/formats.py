"""Converting each kind of file to Markdown. A converter is imported when its first file is read."""

import io
import logging
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from deskhand.knowledge import front_matter
from deskhand.knowledge.errors import Unreadable

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

MAX_UNPACKED_BYTES = 200 * 2**20
_NOT_CONTENT = (
    "head, title, script, style, template, noscript, nav, svg, button, [hidden], body > header, body > footer"
)


@dataclass(frozen=True)
class Converted:
    markdown: str
    title: str | None = None
    url: str | None = None


def _text(content: bytes) -> Converted:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise Unreadable("It is not UTF-8; save it as UTF-8.") from None
    if "\0" in text:
        raise Unreadable("It is not UTF-8 text; save it as UTF-8.")
    return Converted(text)


def _html(page: "BeautifulSoup") -> Converted:
    from markdownify import ATX, MarkdownConverter

    heading = page.select_one("h1") or page.title
    link = page.select_one("link[rel=canonical][href]")
    title, url = heading.get_text().strip() if heading else None, str(link["href"]) if link else None
    for element in page.select(_NOT_CONTENT):
        element.extract()
    converter = MarkdownConverter(
        heading_style=ATX, strip=["img"], escape_underscores=False, table_infer_header=True
    )
    return Converted(converter.convert_soup(page.select_one("main") or page), title, url)


def _page(content: bytes) -> Converted:
    """A site generator's page may begin with front matter, whose `roles` must hold."""
    from bs4 import BeautifulSoup, UnicodeDammit

    text = "\n".join((UnicodeDammit(content, is_html=True).unicode_markup or "").splitlines())
    block = front_matter.BLOCK.match(text)
    head = f"{block[0]}\n" if block else ""
    page = BeautifulSoup(text[len(head) :], "html.parser")
    if not front_matter.split_front_matter(head)[0].roles:
        # Most of a page is left out, and a `roles` in those parts would be lost with them.
        if page.select_one("meta[name=roles i], meta[name=role i]"):
            raise front_matter.stray_roles()
        comments = (found[0] for found in front_matter.COMMENT.finditer(text))
        front_matter.refuse_stray_roles("\n".join([page.get_text("\n"), *comments]))
    converted = _html(page)
    return replace(converted, markdown=head + converted.markdown)


def _word(content: bytes) -> Converted:
    import mammoth
    from bs4 import BeautifulSoup

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Unreadable(f"It unpacks to over {MAX_UNPACKED_BYTES >> 20} MB; split it.")
    page = mammoth.convert_to_html(
        io.BytesIO(content), style_map="p[style-name='Title'] => h1:fresh", convert_image=lambda image: []
    )
    return _html(BeautifulSoup(page.value, "html.parser"))


def _pdf(content: bytes) -> Converted:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # It warns of each flaw that it repairs.
    try:
        reader = PdfReader(io.BytesIO(content))
        text = "\n\n".join(page.extract_text() for page in reader.pages)
    except FileNotDecryptedError:
        raise Unreadable("It needs a password; save a copy without one.") from None
    if not text.strip():
        raise Unreadable("It has no text; if it is a scan, run it through OCR.")
    return Converted(text, str(reader.metadata.title or "") if reader.metadata else None)


_CONVERTERS: dict[str, Callable[[bytes], Converted]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".txt"), _text),
    **dict.fromkeys((".html", ".htm"), _page),
    ".docx": _word,
    ".pdf": _pdf,
}


def convert(suffix: str, content: bytes) -> Converted:
    if suffix not in _CONVERTERS:
        raise Unreadable("Its kind is not read; save it as .md, .txt, .html, .pdf or .docx.")
    try:
        return _CONVERTERS[suffix](content)
    except Unreadable:
        raise
    except Exception as error:  # A parser may raise anything on a damaged file.
        raise Unreadable(
            f"It is damaged, or no {suffix} file ({type(error).__name__}); save it again."
        ) from None
