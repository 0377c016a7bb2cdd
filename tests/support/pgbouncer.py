"""A private PgBouncer in transaction mode, in front of the tests' PostgreSQL."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.support.needs import free_port, missing, wait_for
from tests.support.postgres import PASSWORD, give_away

POOL_SIZE = 2
# With round robin, a client's next transaction gets the other server connection.
_CONFIG = """
[databases]
* = host=127.0.0.1 port={target}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = plain
auth_file = users
pool_mode = transaction
default_pool_size = {size}
server_round_robin = 1
"""


@contextmanager
def pgbouncer(postgres):
    """Gives its port."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        missing("pgbouncer is not installed")
    with tempfile.TemporaryDirectory(prefix="deskhand-pgbouncer-") as name:
        folder, port = Path(name), free_port()
        config = _CONFIG.format(target=postgres.port, port=port, size=POOL_SIZE)
        for file, text in (("config", config), ("users", f'"desk" "{PASSWORD}"\n')):
            (folder / file).write_text(text)
            (folder / file).chmod(0o644)
        with (folder / "log").open("w") as log:
            process = subprocess.Popen([program, "config"], cwd=folder, stderr=log, **give_away(folder))

        def answers():
            assert process.poll() is None, (folder / "log").read_text()
            with suppress(psycopg.OperationalError):
                psycopg.connect(f"postgresql://desk:{PASSWORD}@127.0.0.1:{port}/postgres").close()
                return True

        try:
            wait_for(answers)
            yield port
        finally:
            process.kill()
            process.wait()
