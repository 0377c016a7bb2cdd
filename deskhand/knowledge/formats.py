"""Converting each kind of file to Markdown. A converter is imported when its first file is read."""

import io
import logging
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace

MAX_UNPACKED_BYTES = 200 * 2**20
_NOT_CONTENT = (
    "head, title, script, style, template, noscript, nav, svg, button, [hidden], body > header, body > footer"
)
_FRONT_MATTER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(---|\+\+\+).*?\n\1[ \t\r]*\n", re.DOTALL)


class Unreadable(Exception):
    """A file cannot be used as an article. The message gives the cause and the next step."""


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


def _html(content: bytes | str) -> Converted:
    from bs4 import BeautifulSoup
    from markdownify import ATX, MarkdownConverter

    page = BeautifulSoup(content, "html.parser")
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
    head = _FRONT_MATTER.match(content)
    if head is None:
        return _html(content)
    page = _html(content[head.end() :])
    return replace(page, markdown=_text(head[0]).markdown + page.markdown)


def _word(content: bytes) -> Converted:
    import mammoth

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Unreadable(f"It unpacks to over {MAX_UNPACKED_BYTES >> 20} MB; split it.")
    page = mammoth.convert_to_html(
        io.BytesIO(content), style_map="p[style-name='Title'] => h1:fresh", convert_image=lambda image: []
    )
    return _html(page.value)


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
