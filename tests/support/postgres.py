"""A private PostgreSQL server, and fixtures that run a test on both databases."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

from deskhand.records import database as records
from deskhand.settings import settings
from tests.support.needs import free_port, missing, wait_for

PASSWORD = uuid4().hex


class Postgres:
    def __init__(self, programs, folder):
        self.port = free_port()
        owner = give_away(folder)
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        initdb = "-D data -U desk --pwfile=password -A password -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [programs / "initdb", *initdb.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL, **owner
        )
        self._program, self._folder, self._owner = programs / "postgres", folder, owner
        self.log = folder / "log"

    def start(self):
        """Return once it answers. After `stop`, it comes back with the same port and data."""
        # A zone far from UTC shows up any time that is read or written without one.
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -F -c timezone=Asia/Tokyo"
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [self._program, *options.split()], cwd=self._folder, stdout=log, stderr=log, **self._owner
            )
        wait_for(self.is_up)

    def url(self, name):
        return f"postgresql://desk:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def run(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            self.run("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def stop(self, number=signal.SIGQUIT):
        """By default as in a crash. SIGINT is the orderly stop of a planned restart."""
        self.process.send_signal(number)
        self.process.wait()


def give_away(folder):
    """Return Popen's options for the folder's owner. PostgreSQL and PgBouncer refuse to run as root."""
    if os.geteuid() != 0:
        return {}
    accounts = {account.pw_name: account for account in pwd.getpwall()}
    account = accounts.get("postgres") or accounts["nobody"]
    os.chown(folder, account.pw_uid, account.pw_gid)
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def use_database(monkeypatch, url):
    monkeypatch.setenv("DESKHAND_DATABASE_URL", url)
    settings.cache_clear()


def programs():
    """The folder of PostgreSQL's programs, if it is installed."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return initdb and Path(initdb).resolve().parent


@contextmanager
def running():
    # Not under pytest's own folder, which the server's user may not enter.
    with tempfile.TemporaryDirectory(prefix="deskhand-postgres-") as folder:
        server = Postgres(programs(), Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    if not programs():
        missing("PostgreSQL's initdb is not installed")
    with running() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """A fresh database with no tables."""
    name = f"test_{uuid4().hex}"
    postgres.run(f"CREATE DATABASE {name}")
    yield postgres.url(name)
    postgres.run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path, monkeypatch):
    """A fresh database of each kind with no tables, named by DESKHAND_DATABASE_URL."""
    on_sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/own.sqlite" if on_sqlite else request.getfixturevalue("postgres_url")
    use_database(monkeypatch, url)
    return url


@pytest.fixture
def database(database_url):
    """The engine of a fresh, migrated, empty database of each kind."""
    records.migrate()
    return records.engine()


@pytest.fixture(autouse=True)
def close_records():
    """Engines are kept by URL, and each test has its own."""
    yield
    records.close()
