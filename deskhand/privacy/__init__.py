"""Finds personal data in text and JSON and replaces it, leaving ids, amounts and dates as they are."""

from deskhand.privacy.json_masking import mask_json
from deskhand.privacy.stream import MaskedStream
from deskhand.privacy.text import Replace, mask, redact

__all__ = ["MaskedStream", "Replace", "mask", "mask_json", "redact"]
