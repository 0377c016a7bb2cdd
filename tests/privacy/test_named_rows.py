from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import pytest
from pydantic import BaseModel, Field, RootModel, computed_field

from deskhand.codec import dumps
from deskhand.privacy import mask_json
from deskhand.serde.packing import pack, unpack
from deskhand.toolcalls.serializing import as_json


class Member(NamedTuple):
    phone: str
    order_id: str
    password: str


MEI = Member("4155550134", "13812345678", "hunter2")
MASKED = ["[PHONE]", "13812345678", None]


@dataclass(slots=True)
class Team:
    lead: Member


class Page(BaseModel):
    members: list[Member] = Field(serialization_alias="found")

    @computed_field
    def first(self) -> Member:
        return self.members[0]


class Family(NamedTuple):
    members: object


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: MEI, MASKED),
        (lambda: {7: [MEI], "more": ({MEI}, deque([MEI]))}, {"7": [MASKED], "more": [[MASKED], [MASKED]]}),
        (lambda: {"rows": ({"of": iter([each])} for each in [MEI])}, {"rows": [{"of": [MASKED]}]}),
        (lambda: Team(MEI), {"lead": MASKED}),
        (lambda: Page(members=[MEI]), {"found": [MASKED], "first": MASKED}),
        (lambda: RootModel[list[Member]]([MEI]), [MASKED]),
        (lambda: RootModel[dict[str, Member]]({"a": MEI}), {"a": MASKED}),
        (lambda: Family(map(Member._make, [MEI])), [[MASKED]]),
    ],
)
def test_a_named_tuple_is_masked_by_its_names_and_stays_a_list(make, expected):
    assert unpack(pack(mask_json(as_json(make())))) == expected


def test_its_json_form_is_a_list():
    assert dumps(as_json(MEI)) == '["4155550134","13812345678","hunter2"]'


def test_an_unmasked_field_stays_and_can_be_stored():
    assert mask_json(as_json(MEI), unmasked=["phone"]) == ["4155550134", "13812345678", None]
    assert unpack(pack(mask_json(as_json({"staff": [MEI]}), unmasked=["staff"]))) == {"staff": [list(MEI)]}
