import pytest

from tests.metrics import chinook
from tests.metrics.support import configure


@pytest.mark.slow
def test_spiders_questions_give_their_gold_rows(analytics_url, monkeypatch, tmp_path):
    configure(monkeypatch, analytics_url=chinook.load(analytics_url))
    assert chinook.wrong_answers(tmp_path / "metrics.yaml") == []
    assert sorted(chinook.QUERIES | chinook.CANNOT) == list(range(0, len(chinook.questions()), 2))
