"""Results from pandas, NumPy, sqlite3 and SQLAlchemy, and results that cannot be shown."""

import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import dataclass
from types import MappingProxyType, SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from sqlalchemy import orm

from deskhand import Tool
from deskhand.devtools.calling import call_tool
from deskhand.privacy.vault import Vault
from deskhand.toolcalls import tables
from deskhand.toolcalls.attempt import Outcome
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.recorded_outcomes import recorded_outcome, seal_outcome

MEI = {"phone": "4155550134", "order_id": "13812345678", "password": "hunter2"}
MASKED = {"phone": "[PHONE]", "order_id": "13812345678"}
PEOPLE = pd.DataFrame([MEI])
QUERY = "select '4155550134' phone, '13812345678' order_id, 'hunter2' password, '4155550199' phone"
JOINED = MASKED | {"phone (2)": "[PHONE]"}


def giving(value, **options):
    return Tool(lambda: value, name="get", description="Get.", **{"read_only": True} | options)


def shown(value, **options):
    called = call_tool(giving(value, **options))
    assert called.status == "ok", called.error
    return called.result


class Login(NamedTuple):
    password: str
    seen: object


@dataclass(frozen=True)
class Shipment:
    sent: object


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (PEOPLE, [MASKED]),
        ({"found": [PEOPLE.iloc[:0]]}, {"found": [[]]}),
        (PEOPLE.iloc[0], MASKED),
        (PEOPLE["phone"], {"phone": ["[PHONE]"]}),
        (PEOPLE.set_index("phone"), [MASKED]),
        (PEOPLE.T, {"phone": {"0": {"phone": "[PHONE]"}}, "order_id": {"0": "13812345678"}}),
        (PEOPLE.to_records(index=False), [MASKED]),
        (pd.Series({"mei": "4155550134"}, name="phone"), {"mei": {"phone": "[PHONE]"}}),
        (pd.Index(["4155550134"], name="phone"), {"phone": ["[PHONE]"]}),
        (pd.DataFrame({"phone": [4155550134, None]}), [{"phone": "[PHONE]"}, {"phone": None}]),
        (
            PEOPLE.groupby("order_id").agg(["first"]),
            [{"order_id": "13812345678", "first phone": "[PHONE]"}],
        ),
        (pd.Series(["a", "a"], name="city").value_counts(), [{"city": "a", "count": 2}]),
        (pd.Series({2025: 1.5}), [{"index": 2025, "value": 1.5}]),
        (
            pd.DataFrame(
                {
                    "at": pd.to_datetime(["2026-03-01", None]),
                    "n": pd.array([1, None], dtype="Int64"),
                    "x": np.array([0.1, np.nan], dtype="float32"),
                    "month": pd.PeriodIndex(["2026-03", None], freq="M"),
                }
            ),
            [
                {"at": "2026-03-01T00:00:00", "n": 1, "x": 0.1, "month": "2026-03"},
                dict.fromkeys(["at", "n", "x", "month"]),
            ],
        ),
        ([pd.NaT, pd.NA, Shipment(pd.NaT), np.datetime64("NaT", "s")], [None, None, {"sent": None}, None]),
        ([np.int64(7), np.float32(0.1), np.bool_(True), np.float32("nan")], [7, 0.1, True, "NaN"]),
        ({np.int64(1): np.array([[1.5, np.nan]])}, {"1": [[1.5, None]]}),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), [1.0, None]),
        (np.array(["2026-03-01T10:00", "NaT"], dtype="datetime64[ns]"), ["2026-03-01T10:00:00", None]),
        (pd.Series(["a", "a"]).unique(), ["a"]),
        (MappingProxyType(MEI), MASKED),
        (MappingProxyType({"of": Login("hunter2", pd.NaT)}), {"of": [None, None]}),
        (pd.Series([Login("hunter2", pd.NaT)]), [{"seen": None}]),
        ([MEI.items(), {"a": 1}.keys(), range(2)], [MASKED, ["a"], [0, 1]]),
        ({"a": [Login("hunter2", 1)]}.values(), [[[None, 1]]]),
        (SimpleNamespace(**MEI, at=pd.NaT, ids=iter([1])), MASKED | {"at": None, "ids": [1]}),
        (pd.DataFrame({"n": [1], "city": pd.Categorical(["a"])}).dtypes, {"n": "int64", "city": "category"}),
        (np.array([[1.5, 2.0]]).view(np.matrix), [[1.5, 2.0]]),
    ],
)
def test_a_value_is_shown_and_masked_by_its_names(value, expected):
    assert shown(value) == expected


STAFF = pd.DataFrame(
    {"name": ["mei"], "phone": ["4155550134"], "password": ["hunter2"], "ssn": [123456789], "city": ["Oslo"]}
)
BY_NAME = STAFF.set_index("name")


@pytest.mark.parametrize(
    "table",
    [
        STAFF.merge(STAFF, on="name"),
        STAFF.merge(STAFF, on="city", suffixes=("_left", "_r")),
        BY_NAME.T,
        BY_NAME.T.reset_index(),
        BY_NAME.rename_axis(None).T,
        STAFF.T.rename_axis("field"),
        STAFF.T.rename_axis("what"),
        STAFF.iloc[0].rename_axis("field"),
        BY_NAME.stack(),
        BY_NAME.stack().reset_index(),
        BY_NAME.unstack(),
        STAFF.melt(id_vars="name"),
        STAFF.melt(id_vars="city", value_vars="ssn"),
        STAFF.melt(id_vars="name", var_name="what"),
        STAFF.melt(id_vars="name", value_name="entry"),
        STAFF.pivot(index="name", columns="phone", values="city"),
        STAFF.pivot(index="name", columns=["password", "ssn"]),
        STAFF.set_index("phone").T,
        pd.crosstab(STAFF.city, STAFF.phone),
        pd.crosstab([STAFF.city, STAFF.ssn], STAFF.phone, margins=True),
    ],
)
def test_a_reshaped_table_is_still_masked(table):
    text = str(shown(table))
    assert [each for each in ("4155550134", "hunter2", "123456789") if each in text] == []
    assert "Oslo" in text


def test_a_category_that_reads_like_a_field_hides_nothing():
    rows = [
        {"topic": "password", "subject": "Locked out", "value": 3},
        {"topic": "mobile", "subject": "Slow", "value": 1250000},
    ]
    table = pd.DataFrame(rows)
    assert shown(table) == shown(table.set_index("topic")) == rows
    assert shown(pd.DataFrame({"revenue": [1250000]}, index=["mobile"])) == {"mobile": {"revenue": 1250000}}


@pytest.mark.parametrize(
    "value", [pd.DataFrame(np.zeros((60_000, 10), "int8")), np.zeros(600_000), range(10**30)]
)
def test_too_many_cells_are_refused_before_any_is_converted(value, monkeypatch):
    monkeypatch.delattr(tables, "_cell")
    assert "over 500,000 cells" in call_tool(giving({"rows": value})).error


def test_an_orm_instance_shows_its_loaded_columns_with_no_query():
    class Base(orm.DeclarativeBase):
        pass

    class User(Base):
        __tablename__ = "users"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        phone: orm.Mapped[str]
        login: orm.Mapped[str] = orm.mapped_column("password")
        bio: orm.Mapped[str] = orm.mapped_column(deferred=True)

    engine = sa.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add(user := User(phone=MEI["phone"], login="hunter2", bio="Long."))
        session.commit()
        assert shown(user) == {"id": 1}
        assert shown(session.scalars(sa.select(User)).all()) == [{"id": 1, "phone": "[PHONE]"}]
    engine.dispose()


def test_a_column_may_be_left_unmasked():
    assert shown(PEOPLE, unmasked=["phone"])[0]["phone"] == MEI["phone"]


def test_rows_of_sqlite():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        assert shown(database.execute(QUERY).fetchall()) == [JOINED]


def test_rows_mappings_and_results_of_sqlalchemy():
    engine = sa.create_engine("sqlite://", connect_args={"check_same_thread": False})
    with engine.connect() as connection:
        run = connection.exec_driver_sql
        assert shown(run(QUERY).one()) == shown(run(QUERY).mappings().one()) == JOINED
        assert shown(run(QUERY)) == shown(run(QUERY).mappings()) == [JOINED]
        assert shown(run("select 'jam' error").mappings().one()) == {"error": "jam"}
    engine.dispose()


@pytest.mark.parametrize(
    "value", [threading.Lock(), {"rows": [threading.Lock()]}, pd.Series([threading.Lock()])]
)
def test_what_cannot_be_shown_fails_a_read_but_not_a_write(value):
    read = call_tool(giving(value))
    assert (read.status, read.error) == ("error", "get gave no usable result: lock that cannot be shown.")
    assert giving(value).as_langchain().invoke({}) == read.error
    assert "<lock that cannot be shown>" in str(shown(value, read_only=False))


def test_a_composite_gets_the_value_itself():
    table, lock = giving(PEOPLE), giving(threading.Lock())
    outer = Tool(lambda: [table().shape, lock().locked()], name="outer", description="Both.", read_only=True)
    assert call_tool(outer).result == [[1, 3], False]


def test_code_that_runs_again_gets_the_json_form():
    def get() -> pd.DataFrame:
        """Get."""

    vault = Vault("ada", b"key")
    entry = Entry("id", "get", {}, 0, "ok", sealed=seal_outcome(vault, [MASKED], Outcome(PEOPLE)))
    assert recorded_outcome(vault, entry, Tool(get)).value == [MEI]


def test_none_of_the_libraries_is_imported():
    code = (
        "import sys; from deskhand.toolcalls.serializing import as_json; as_json(object());"
        "print(sys.modules.keys() & {'pandas', 'numpy', 'sqlalchemy'})"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
