"""The fault that leaves one file out."""


class Unreadable(Exception):
    """A file cannot be used as an article. The message gives the cause and the next step."""
