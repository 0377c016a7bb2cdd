"""The examples in docs/front-desk.md, run as they are written."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.records.helpers import ada, caller, outcome
from tests.support.needs import ROOT
from tools.orders import check_order_status

LOADING, OWN_SYSTEM = re.findall(r"```python\n(.*?)```", (ROOT / "docs/front-desk.md").read_text(), re.S)


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        known = parse_qs(urlsplit(self.path).query)["id"] == ["A-17"]
        order = {"id": "A-17", "customer": "mei", "status": "delivered", "total": "59.80", "phone": "1"}
        self.answer(*((200, order) if known else (404, {})))

    def do_POST(self):
        refund = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["Idempotency-Key"]
        self.answer(200 if self.server.refunds.setdefault(refund["order_id"], key) == key else 409, refund)

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def order_system(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Shop) as server:
        server.refunds = {}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("SHOP_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_loading_your_own_orders(database):
    exec(LOADING, {})
    status = caller("mei")(check_order_status, "A-17")
    assert (status.status, str(status.total), status.currency) == ("delivered", "59.80", "CNY")


def test_using_your_own_order_system(order_system):
    exec(OWN_SYSTEM, example := {})
    check, refund = example["check_order_status"], example["request_refund"]
    mei = caller("mei", idempotency_key="k1")
    with example["shop"]:
        assert mei(check, "A-17") == {"order_id": "A-17", "status": "delivered", "total": "59.80"}
        assert "could not find" in outcome(mei, check, "A-18")
        assert "could not find" in outcome(ada, refund, "A-17", "Mine now")
        assert mei(refund.approval, "A-17", "Cracked").summary == "Refund 59.80 of order A-17 to mei."
        assert mei(refund, "A-17", "Cracked") == mei(refund, "A-17", "Cracked")
        assert "already been refunded" in outcome(caller("mei"), refund, "A-17", "Again")
    assert order_system.refunds == {"A-17": "k1"}
