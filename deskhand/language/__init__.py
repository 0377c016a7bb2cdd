"""The little that Deskhand itself must know about English and Chinese."""

from deskhand.language.detection import CHINESE, is_chinese, language_of
from deskhand.language.replies import has_doubt, opens_with_yes, plain_answer

__all__ = ["CHINESE", "has_doubt", "is_chinese", "language_of", "opens_with_yes", "plain_answer"]
