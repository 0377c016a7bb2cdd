"""Which sites may call the API from a browser."""

import pytest

from deskhand import ConfigError
from deskhand.settings import settings


def test_by_default_no_other_site_gets_anything(api, tag):
    key, other = api.key(tag), {"Origin": "https://other.test"}
    for method, path in [("OPTIONS", "/v1/jobs"), ("POST", "/v1/jobs"), ("GET", "/healthz")]:
        reply = api.send(key, method, path, other, json={"text": "Hi"})
        assert (reply.status_code, "access-control-allow-origin" in reply.headers) == (403, False)
    assert api.send(key, "GET", "/v1/jobs", {"Origin": api.url}).json() == []


def test_an_origin_counts_as_a_browser_would_send_it(monkeypatch):
    typed = "HTTPS://Shop.Example.com:443/, http://localhost:3000;https://商店.example\nhttp://[::1]:80"
    monkeypatch.setenv("DESKHAND_ALLOWED_ORIGINS", typed)
    assert settings().allowed_origins.split() == [
        "https://shop.example.com",
        "http://localhost:3000",
        "https://xn--czrs0t.example",
        "http://[::1]",
    ]


@pytest.mark.parametrize(
    "entry",
    ["*", "null", "shop.test", "https://*.shop.test", "https://shop.test/help", "https://a@shop.test"],
)
def test_anything_but_one_sites_origin_is_refused(monkeypatch, entry):
    monkeypatch.setenv("DESKHAND_ALLOWED_ORIGINS", entry)
    with pytest.raises(ConfigError, match=r"DESKHAND_ALLOWED_ORIGINS .*as in https://"):
        settings()
