"""A private MariaDB server, and a fixture that runs a test on each database that analytics reads."""

import getpass
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import pymysql
import pytest

from tests.support.needs import free_port, missing, wait_for

PASSWORD = uuid4().hex


class Mariadb:
    def __init__(self, program, folder):
        self.port, self._log = free_port(), folder / "log"
        (folder / "data").mkdir()
        (folder / "users.sql").write_text(
            f"CREATE USER desk@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO desk@'127.0.0.1' WITH GRANT OPTION;\n"
        )
        common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        common += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--skip-name-resolve"]
        subprocess.run(["mariadb-install-db", *common, "--skip-test-db"], check=True, capture_output=True)
        # As in a Chinese shop: a zone far from UTC, no tables of zones, and a collation that ignores case.
        options = "--bind-address=127.0.0.1 --default-time-zone=+08:00 --character-set-server=utf8mb4"
        paths = [f"--socket={folder}/socket", f"--init-file={folder}/users.sql"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [program, *common, *options.split(), *paths, f"--port={self.port}"], stdout=log, stderr=log
            )

    def url(self, name):
        return f"mysql://desk:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def run(self, statement):
        with pymysql.connect(host="127.0.0.1", port=self.port, user="desk", password=PASSWORD) as connection:
            connection.query(statement)

    def is_up(self):
        assert self.process.poll() is None, self._log.read_text()
        try:
            self.run("DO 1")
        except pymysql.OperationalError:
            return False
        return True


@pytest.fixture(scope="session")
def mariadb():
    program = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        missing("MariaDB's mariadbd is not installed")
    with tempfile.TemporaryDirectory(prefix="deskhand-mariadb-") as folder:
        server = Mariadb(program, Path(folder))
        try:
            wait_for(server.is_up)
            yield server
        finally:
            server.process.kill()
            server.process.wait()


@pytest.fixture
def mariadb_url(mariadb):
    """A fresh database with no tables."""
    name = f"test_{uuid4().hex}"
    mariadb.run(f"CREATE DATABASE {name}")
    yield mariadb.url(name)
    mariadb.run(f"DROP DATABASE {name}")


@pytest.fixture(params=["sqlite", "postgres", pytest.param("mariadb", marks=pytest.mark.slow)])
def analytics_url(request, tmp_path):
    """The URL of a fresh database of each kind, with no tables."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/own.sqlite"
    return request.getfixturevalue(f"{request.param}_url")
