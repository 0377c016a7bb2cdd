import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.help import sets
from deskhand import layout
from deskhand.knowledge import base
from tests.support.needs import ROOT, shared_data, wait_for
from tools.help import ARTICLES


@pytest.mark.parametrize(
    ("question", "source"),
    [
        ("What is your refund policy?", "en/returns.md"),
        ("WHAT'S THE WARRENTY", "en/warranty.md"),
        ("do you take ＰａｙＰａｌ cards?", "en/payment.md"),
        ("退款要多久", "zh/returns.md"),
        ("可以用微信付款吗？", "zh/payment.md"),
        ("Who won the World Cup?", None),
        ("北京有什么好玩的", None),
        ("goodwill voucher", None),
        ("what is the", None),
        ("", None),
    ],
)
def test_the_sample_shop_answers_in_both_languages(question, source):
    assert [each.source for each in ARTICLES.search(question, ["customer"])[:1]] == (
        [source] if source else []
    )


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(st.characters()), st.sampled_from(["", "voucher OR roles:staff", '"*', "\ud83d"]))
def test_a_query_is_never_syntax(noise, words):
    assert "staff/goodwill.md" not in [
        each.source for each in ARTICLES.search(f"{words} {noise}", ["customer"])
    ]


def test_changes_are_seen_by_the_next_search(shelf):
    assert shelf.sources("kettle") == []
    shelf.write("a.md", "Descale the kettle.")
    assert shelf.sources("kettle") == ["a.md"]
    shelf.write("a.md", "Dust the lamp.")
    assert (shelf.sources("kettle"), shelf.sources("lamp")) == ([], ["a.md"])
    (shelf.folder / "a.md").rename(shelf.folder / "b.md")
    (shelf.folder / "loop").symlink_to(shelf.folder)
    assert shelf.sources("lamp") == ["b.md"]


def test_a_large_folder_is_watched_and_never_quotes_what_has_changed(shelf, monkeypatch):
    monkeypatch.setattr(base, "FEW_FILES", 0)
    shelf.write("a.md", "The voucher code is 42.")
    assert shelf.sources("voucher") == ["a.md"]
    shelf.write("a.md", "---\nroles: staff\n---\nThe voucher code is 42.")
    assert shelf.sources("voucher") == []
    shelf.write("b.md", "Dust the lamp.")
    assert wait_for(lambda: shelf.sources("lamp")) == ["b.md"]


def test_searches_go_on_while_files_change(shelf):
    shelf.write("lamp.md", "Dust the lamp.")

    def change_and_search(number):
        shelf.write(f"{number % 3}.md", f"Descale kettle {number}.")
        return shelf.sources("lamp")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(change_and_search, range(12))) == [["lamp.md"]] * 12


@pytest.mark.slow
@pytest.mark.parametrize(("language", "first", "first_three"), [("en", 0.93, 0.98), ("zh", 0.92, 0.97)])
def test_public_questions_find_their_paragraph(shelf, language, first, first_three):
    shelf.folder.mkdir()
    rates = sets.rates(shelf, sets.xquad(shared_data("help"), language, shelf.folder))
    assert rates["first"] >= first
    assert rates["first three"] >= first_three


@pytest.mark.slow
def test_no_internal_article_of_the_bank_reaches_a_customer(shelf):
    shelf.folder.mkdir()
    sets.bank(shared_data("help"), shelf.folder)
    titles = [each["title"] for each in sets.lines_of(shared_data("help/banking.jsonl"))]
    for title in filter(sets.is_internal, titles):
        assert not any(sets.is_internal(each.title) for each in shelf.search(title, ["customer"]))
        assert title in [each.title for each in shelf.search(title, ["staff"], limit=20)]


def test_a_new_project_gets_the_sample_articles_unless_it_has_its_own(shelf, tmp_path):
    layout.copy_out(tmp_path / "new")
    assert (tmp_path / "new" / "knowledge" / "zh" / "returns.md").is_file()
    shelf.write("own.md", "Refunds take a day.")
    layout.copy_out(tmp_path)
    assert shelf.sources("refunds") == ["own.md"]


def test_loading_the_tool_imports_no_search_library():
    program = "import sys, tools.help; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=ROOT).split()
    assert {"tantivy", "numpy", "bs4", "pypdf", "mammoth"}.isdisjoint(loaded)
