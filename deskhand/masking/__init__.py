"""Finds personal data in text and JSON and replaces it, leaving ids, amounts and dates as they are."""

from deskhand.masking.stream import MaskedStream
from deskhand.masking.text import Replace, mask, redact
from deskhand.masking.values import mask_json

__all__ = ["MaskedStream", "Replace", "mask", "mask_json", "redact"]
