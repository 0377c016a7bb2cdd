import pytest

from tests.metrics import chinook
from tests.metrics.support import configure


@pytest.mark.slow
def test_spiders_questions_give_their_gold_rows(database_url, monkeypatch, tmp_path):
    if database_url.startswith("postgresql"):
        chinook.load_into_postgres(database_url)
    else:
        database_url = chinook.sqlite_url()
    configure(monkeypatch, analytics_url=database_url)
    assert chinook.wrong_answers(tmp_path / "metrics.yaml") == []
    assert sorted(chinook.QUERIES | chinook.CANNOT) == list(range(0, len(chinook.questions()), 2))
