"""Where two results differ, ids and times aside."""

import re
from itertools import zip_longest
from typing import Any, NamedTuple

ABSENT = "(absent)"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ID = re.compile(rf"lc_run--{_UUID}(?:-0)?|{_UUID}|\b[0-9a-f]{{32}}\b")
_TIME = re.compile(r"20\d\d-\d\d-\d\dT[\d:.]+|^\d+-\d+(?:\.\d+-\d+)?$")
"""A time, or an event's id, which is made of times."""


class Difference(NamedTuple):
    path: str
    theirs: Any
    ours: Any


class Comparison:
    """An id may have any value, but must stand for the same id of the other server wherever it appears."""

    def __init__(self):
        self._ours, self._theirs = {}, {}

    def differences(self, path, theirs, ours):
        if isinstance(theirs, dict) and isinstance(ours, dict):
            theirs, ours = _by_shape_of_key(theirs), _by_shape_of_key(ours)
            for key in theirs | ours:
                yield from self.differences(f"{path}.{key}", theirs.get(key, ABSENT), ours.get(key, ABSENT))
        elif isinstance(theirs, list | tuple) and isinstance(ours, list | tuple):
            for index, pair in enumerate(zip_longest(theirs, ours, fillvalue=ABSENT)):
                yield from self.differences(f"{path}[{index}]", *pair)
        elif not self._same(theirs, ours):
            yield Difference(path, theirs, ours)

    def _same(self, theirs, ours):
        if not (isinstance(theirs, str) and isinstance(ours, str)):
            return theirs == ours
        return _shape(theirs) == _shape(ours) and all(
            self._ours.setdefault(their, our) == our and self._theirs.setdefault(our, their) == their
            for their, our in zip(_ID.findall(theirs), _ID.findall(ours), strict=True)
        )


def _shape(text):
    return _TIME.sub("<time>", _ID.sub("<id>", text))


def _by_shape_of_key(mapping):
    """Keys that differ only in an id are told apart by their order."""
    shaped = {}
    for key, value in mapping.items():
        shape = _shape(key)
        while shape in shaped:
            shape += "'"
        shaped[shape] = value
    return shaped
