"""What the command line shows of an analytics answer, and where it puts the files."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from deskhand import DeskhandError
from deskhand.cli.output import print_result
from deskhand.llm.offline.markdown import escape
from deskhand.results import Call, File, Result, Usage

FOUND = {
    "rows": [{"region": "[red]华东\x1b[2J", "revenue": "12.50"}],
    "start": "2025-03-01",
    "end": "2025-03-31",
    "notes": ["Refunds are not taken off."],
}


def query(found=FOUND, parent=None):
    return Call("1", parent, "query_metrics", {"metrics": ["revenue"], "by": ["地区"]}, "ok", found, None)


def result(*calls, model="some-model", files=()):
    known = {
        "status": "done",
        "answer": "It went well.",
        "agent": "analytics",
        "error": None,
        "approvals": [],
    }
    rest = {"model": model, "calls": list(calls), "files": list(files), "usage": Usage()}
    return Result("job", "thread", "sam", "How did we do?", datetime.now(UTC), **known, **rest)


def test_the_query_its_rows_and_its_dates_come_before_the_answer(capsys):
    print_result(result(query(parent="0"), query()), as_json=False)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines() if "─" not in line]
    assert lines == [
        'query_metrics(metrics=["revenue"], by=["地区"])',
        "region revenue",
        "[red]华东[2J 12.50",
        "2025-03-01 to 2025-03-31",
        "Refunds are not taken off.",
        "",
        "It went well.",
    ]


@pytest.mark.parametrize(
    ("found", "said"),
    [
        ({"rows": []}, "No rows."),
        ({"rows": FOUND["rows"] * 60}, "10 more rows"),
        ({"row_count": 3, "start": "2025-01-01", "end": "2025-12-31"}, "2025-01-01 to 2025-12-31"),
        ({"rows": [], "before": FOUND, "after": FOUND}, "2025-03-31, then 2025-03-01"),
    ],
)
def test_other_shapes_of_result(capsys, found, said):
    print_result(result(query(found)), as_json=False)
    assert said in capsys.readouterr().out


@pytest.mark.parametrize("shown", [result(query(), model="offline"), result(query({"status": "delivered"}))])
def test_nothing_is_added_to_the_offline_models_table_or_to_other_answers(capsys, shown):
    print_result(shown, as_json=False)
    assert capsys.readouterr().out == "It went well.\n"


def test_files_never_replace_the_users_own(capsys):
    Path("sales.csv").write_text("mine")
    Path("sales-2.csv").symlink_to("elsewhere")
    print_result(result(files=[File("sales.csv", b"new")]), as_json=True)
    (saved,) = json.loads(capsys.readouterr().out)["files"]
    assert saved == {"name": "sales.csv", "size": 3, "path": str(Path("sales-3.csv").absolute())}
    assert (Path("sales.csv").read_text(), Path("sales-3.csv").read_text()) == ("mine", "new")
    assert not Path("elsewhere").exists()


def test_the_answer_is_shown_even_if_its_file_cannot_be_saved(capsys):
    with pytest.raises(DeskhandError, match="Cannot save"):
        print_result(result(files=[File("x" * 300, b"")]), as_json=False)
    assert "It went well." in capsys.readouterr().out


def test_a_pipe_gets_the_offline_models_values_as_they_were(capsys):
    value = r"[EMAIL] *a* C:\[x] <b>_"
    print_result(replace(result(model="offline"), answer=escape(value)), as_json=False)
    print_result(replace(result(), answer=value), as_json=False)
    assert capsys.readouterr().out.splitlines() == [value, value]
