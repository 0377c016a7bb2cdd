import pytest

from deskhand.settings import settings


@pytest.fixture
def publish(monkeypatch):
    def publish(listed):
        monkeypatch.setenv("DESKHAND_PUBLIC_CONTACTS", listed)
        settings.cache_clear()

    return publish
