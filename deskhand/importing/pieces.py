"""Splits a long xlsx tab into short ones. Calamine takes about 100 bytes a cell for whatever it reads at once."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineSheet, CalamineWorkbook

PIECE_BYTES = 16_000_000
_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_SHARED = re.compile(r"(?:_rels/|xl/(?:_rels/)?)?(?!calcChain)[^/]+")
_OPENING = re.compile(rb"<((?:\w+:)?)sheetData\s*>")
_NUMBER = re.compile(rb"""\sr\s*=\s*["'](\d+)""")


def long_tabs(path: Path) -> dict[str, str]:
    """Map each long tab's name to the part of the archive that holds it."""
    if not is_zipfile(path):
        return {}
    with ZipFile(path) as archive:
        sizes = {part.filename: part.file_size for part in archive.infolist()}
        if max(sizes.values(), default=0) <= PIECE_BYTES or not {_BOOK, _LINKS} <= sizes.keys():
            return {}
        book, links = (ElementTree.fromstring(archive.read(name)) for name in (_BOOK, _LINKS))
    parts = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
    return {
        tab.get("name", ""): parts[link]
        for tab in book.iterfind("{*}sheets/{*}sheet")
        for key, link in tab.items()
        if key.endswith("}id") and sizes.get(parts.get(link, ""), 0) > PIECE_BYTES
    }


def pieces(path: Path, name: str, part: str) -> Iterator[CalamineSheet]:
    """Yield the tab in pieces that keep their row numbers. The last has the merged cells of the whole tab."""
    with ZipFile(path) as archive, archive.open(part) as tab, TemporaryDirectory() as folder:
        shared = [each for each in archive.infolist() if _SHARED.fullmatch(each.filename)]
        # The shared strings are read again for each piece, so pieces grow with them and time stays linear.
        size = max(PIECE_BYTES, sum(each.file_size for each in shared))
        for xml, is_last in _split_xml(tab, size):
            with ZipFile(short := Path(folder, "piece.xlsx"), "w") as copy:
                for each in shared:
                    with archive.open(each) as source, copy.open(each.filename, "w") as target:
                        copyfileobj(source, target)
                copy.writestr(part, xml)
            with CalamineWorkbook.from_path(short) as book:
                yield book.get_sheet_by_name(name, load_merged_cells=is_last)


def _split_xml(tab: IO[bytes], size: int) -> Iterator[tuple[bytes, bool]]:
    xml = tab.read(size)
    if not (opening := _OPENING.search(xml)):
        yield xml + tab.read(), True
        return
    head, prefix = xml[: opening.end()], opening[1]
    row, row_end = b"<%srow" % prefix, b"</%srow>" % prefix
    while more := tab.read(size):
        rows, found, rest = xml.rpartition(row_end)
        if not found:
            xml += more
            continue
        yield b"%s%s</%ssheetData></%sworksheet>" % (rows, row_end, prefix, prefix), False
        # A row need not give its number, and then follows the one before it.
        xml = b'%s%s r="%d">%s%s%s' % (head, row, _last_number(rows, row), row_end, rest, more)
    yield xml, True


def _last_number(rows: bytes, row: bytes) -> int:
    end, unnumbered = len(rows), 0
    while (start := rows.rfind(row, 0, end)) >= 0:
        if number := _NUMBER.search(rows, start, rows.index(b">", start)):
            return int(number[1]) + unnumbered
        end, unnumbered = start, unnumbered + 1
    return unnumbered
