"""Reading the files that a caller gives, within the limits. Each gets a plain name and a media type."""

import mimetypes
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from deskhand.errors import InvalidInput, TooLarge
from deskhand.uploads.images import IMAGE_TYPES, image_type

FileSource = str | os.PathLike[str] | tuple[str, bytes]
"""A path, or a name and the content."""

MAX_FILES = 10
MAX_MESSAGE_BYTES = 25 * 2**20
MAX_NAME = 255
UNKNOWN_TYPE = "application/octet-stream"
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_EXAMPLE = 'files=["photo.jpg", ("notes.txt", b"…")]'
_OFFICE = "application/vnd.openxmlformats-officedocument"
_MORE_TYPES = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".md": "text/markdown",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.12",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
}
# Control characters, halves of surrogate pairs, and the marks that would show `gpj.exe` as `exe.jpg`.
_UNSEEN = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass
class Upload:
    id: str
    """Empty until it is stored."""
    name: str
    media_type: str
    size: int
    read: Callable[[], bytes] = field(repr=False, compare=False)

    @cached_property
    def content(self) -> bytes:
        """The bytes as they were sent. They are fetched on first use."""
        return self.read()


def read_files(files: Iterable[FileSource] | None) -> list[Upload]:
    if files is None:
        return []
    if isinstance(files, str | bytes | dict) or not isinstance(files, Iterable) or _is_named_bytes(files):
        raise InvalidInput(f"`files` must be a list, as in {_EXAMPLE}.")
    sources = list(islice(files, MAX_FILES + 1))
    if len(sources) > MAX_FILES:
        raise InvalidInput(f"A message takes {MAX_FILES} files at most; send the others with the next one.")
    uploads, room = [], MAX_MESSAGE_BYTES
    for source in sources:
        name, content = _name_and_content(source, room + 1)
        if len(content) > room:
            raise too_large()
        room -= len(content)
        uploads.append(_upload(_plain_name(name), content))
    return uploads


def as_text(names: Iterable[str]) -> str:
    """Return the text of a message that has only files."""
    return ", ".join(names)


def is_sheet(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv", *WORKBOOK_SUFFIXES))


def too_large() -> TooLarge:
    return TooLarge(
        f"The files of a message may have {MAX_MESSAGE_BYTES >> 20} MB in all; send fewer or smaller ones."
    )


def _is_named_bytes(source: object) -> bool:
    match source:
        case (str(), bytes() | bytearray() | memoryview()):
            return True
    return False


def _name_and_content(source: FileSource, most_bytes: int) -> tuple[str, bytes]:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        try:
            with path.open("rb") as file:
                return path.name, file.read(most_bytes)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise InvalidInput(f"Cannot read {str(path)[:200]!r} ({reason}); check the path.") from None
    if not _is_named_bytes(source):
        raise InvalidInput(f"A file is a path, or a name and its bytes, as in {_EXAMPLE}.")
    return source[0], bytes(source[1])


def _plain_name(given: str) -> str:
    name = _UNSEEN.sub("", re.split(r"[/\\]", given)[-1]).strip()
    if not name.strip(".") or len(name) > MAX_NAME:
        raise InvalidInput(f"A file needs a name of up to {MAX_NAME} characters, such as 'photo.jpg'.")
    return unicodedata.normalize("NFC", name)


def _upload(name: str, content: bytes) -> Upload:
    if not content:
        raise InvalidInput(f"The file {name!r} is empty; save it again, and send that.")
    media_type = image_type(name, content) or _types_by_suffix().get(PurePosixPath(name).suffix.lower())
    return Upload("", name, media_type or UNKNOWN_TYPE, len(content), lambda: content)


@cache
def _types_by_suffix() -> dict[str, str]:
    """Python's own table, not the system's. Only its content makes a file an image."""
    known = mimetypes.MimeTypes().types_map[True] | _MORE_TYPES
    return {suffix: kind for suffix, kind in known.items() if kind not in IMAGE_TYPES}
