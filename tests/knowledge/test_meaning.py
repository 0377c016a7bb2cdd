import json
import threading
import zlib
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from deskhand.cli.articles_check import check_embeddings
from deskhand.errors import ModelError
from deskhand.knowledge import KnowledgeBase, meaning
from deskhand.settings import settings

SUBJECTS = [("refund", "money"), ("parcel", "delivery"), ("voucher", "coupon")]


def vector(text):
    """As in real models, unrelated texts are still somewhat alike."""
    noise = [0.3 * (zlib.crc32(text.encode()) % 16 == n) for n in range(16)]
    return [1.0, *(float(any(word in text for word in words)) for words in SUBJECTS), *noise]


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        server.up.wait()
        status, body = server.reply or (400, {"error": {"message": "Too much input."}})
        if not server.reply and len(texts) <= 3 and max(map(len, texts)) < 1000:
            server.texts += texts
            status, body = (
                200,
                {"data": [{"index": n, "embedding": vector(text)} for n, text in enumerate(texts)][::-1]},
            )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def provider(shelf, tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    server.texts, server.reply, server.up = [], None, threading.Event()
    server.handle_error = lambda *arguments: None
    server.up.set()
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("DESKHAND_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DESKHAND_EMBEDDING_MODEL", "small")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
    monkeypatch.setattr(meaning, "PAUSE_SECONDS", 0)
    settings.cache_clear()
    shelf.write("returns.md", "A refund takes a week. " * 60)
    shelf.write("shipping.md", "A parcel takes two days.")
    shelf.write("secret.md", "---\nroles: staff\n---\nThe voucher is 42.")
    shelf.load()
    yield server
    server.up.set()
    server.shutdown()
    server.server_close()


def test_other_words_find_an_article_within_the_callers_roles(shelf, provider):
    assert shelf.sources("my money, please") == ["returns.md"]
    assert shelf.sources("coupon") == shelf.sources("zebras") == []
    assert shelf.sources("coupon", ["staff"]) == ["secret.md"]


def test_the_provider_gets_no_personal_data(shelf, provider):
    shelf.sources("delivery to mei@example.com, +1 415 555 2671")
    assert provider.texts[-1] == "delivery to [EMAIL], [PHONE]"


def test_only_what_has_changed_is_embedded_again_even_after_a_restart(shelf, provider):
    provider.texts.clear()
    shelf.write("shipping.md", "A parcel takes a day.")
    shelf.load()
    with closing(KnowledgeBase(shelf.folder)) as restarted:
        restarted.load()
        assert [each.text for each in restarted.search("delivery", [])] == ["A parcel takes a day."]
    assert provider.texts == ["shipping\nA parcel takes a day.", "delivery"]


@pytest.mark.parametrize(
    "reply",
    [
        (503, {}),
        (401, {}),
        (200, {"data": []}),
        (200, [1]),
        (200, {"data": [{"embedding": [1, 2]}]}),
        "silence",
    ],
)
def test_words_stand_in_while_the_provider_fails(shelf, provider, reply, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        if reply == "silence":
            patch.setattr(meaning, "QUERY_SECONDS", 0.05)
            provider.up.clear()
        else:
            provider.reply = reply
        assert shelf.sources("refund") == ["returns.md"]
    assert "by words alone" in caplog.text
    provider.reply = None
    provider.up.set()
    assert shelf.sources("money") == ["returns.md"]


def test_doctor_calls_the_model(provider):
    assert check_embeddings("small") == "small gives vectors of 20 numbers"
    provider.reply = (401, {})
    with pytest.raises(ModelError, match="OPENAI_API_KEY"):
        check_embeddings("small")
