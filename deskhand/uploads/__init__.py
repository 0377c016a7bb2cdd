"""Files that users send with a message."""

from deskhand.uploads.checks import (
    MAX_FILES,
    MAX_MESSAGE_BYTES,
    FileSource,
    Upload,
    as_text,
    is_sheet,
    read_files,
)
from deskhand.uploads.images import IMAGE_TYPES

__all__ = [
    "IMAGE_TYPES",
    "MAX_FILES",
    "MAX_MESSAGE_BYTES",
    "FileSource",
    "Upload",
    "as_text",
    "is_sheet",
    "read_files",
]
