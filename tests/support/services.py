"""Loopback stand-ins for the services that examples/ calls."""

import json
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

ANSWERS = {
    ("/weather", "Leeds"): (200, {"celsius": 3, "raining": True}),
    ("/weather", "Broken"): (500, {}),
    ("/price", "ACME"): (200, {"price": "12.50", "currency": "USD"}),
    ("/news", "ACME"): (200, [{"title": "Acme opens a plant"}]),
    ("/price", "QUIET"): (200, {"price": "3.00", "currency": "USD"}),
    ("/news", "QUIET"): (503, {}),
    ("/order", "A-17"): (200, {"id": "A-17", "customer": "mei", "status": "delivered", "total": "59.80", "cost": "9"}),
}  # fmt: skip


class _Web(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        ((_, asked),) = parse_qsl(url.query)
        if asked == "Slow":
            self.rfile.read(1)  # Until the caller gives up.
        elif url.path == "/order" and self.headers["Authorization"] != "Bearer erp-token":
            self._answer(401, {})
        else:
            self._answer(*ANSWERS.get((url.path, asked), (404, {})))

    def do_POST(self):
        refund = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["Idempotency-Key"]
        self._answer(
            200 if self.server.seen.refunds.setdefault(refund["order_id"], key) == key else 409, refund
        )

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


class _Mail(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.seen.mail.append(message_from_bytes(text, policy=policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def services():
    """Gives the `environment` that points at them, and the `refunds` and `mail` that they have got."""
    seen = SimpleNamespace(refunds={}, mail=[])
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), _Web) as web,
        ThreadingTCPServer(("127.0.0.1", 0), _Mail) as mail,
    ):
        for server in (web, mail):
            server.seen = seen
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        seen.environment = {
            **dict.fromkeys(("WEATHER_URL", "MARKET_URL", "ERP_URL"), f"http://127.0.0.1:{web.server_port}"),
            "ERP_TOKEN": "erp-token",
            "SMTP_HOST": "127.0.0.1",
            "SMTP_PORT": str(mail.server_address[1]),
            "MAIL_FROM": "desk@example.com",
        }
        try:
            yield seen
        finally:
            web.shutdown()
            mail.shutdown()
