"""A Redis behind TLS or a URL with options, Celery's own variables, and workers that are not forked."""

import asyncio
import shutil
import subprocess
from contextlib import closing
from functools import partial

import pytest

from deskhand import AsyncClient, Client, ConfigError
from deskhand.engine import keys
from deskhand.engine.upgrade import upgrade
from deskhand.worker.broker import celery_on
from tests.support.commands import refusal
from tests.support.needs import free_port, missing, wait_for
from tests.support.stack import RedisServer, Stack


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Its own CA, for the name `localhost` only."""
    folder = tmp_path_factory.mktemp("tls")
    openssl = shutil.which("openssl") or missing("openssl is not on PATH")
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -keyout key.pem -out cert.pem"
    command = [openssl, *request.split(), "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"


def tls_options(certificate, port):
    return {
        "tls-port": port,
        "tls-cert-file": certificate,
        "tls-key-file": certificate.with_name("key.pem"),
        "tls-ca-cert-file": certificate,
        "tls-auth-clients": "no",
    }


@pytest.fixture
def tls_desk(certificate, tmp_path):
    """The bundled Valkey has no TLS."""
    binary = shutil.which("redis-server") or missing("redis-server is not on PATH")
    with closing(Stack(binary, tmp_path, redis=partial(RedisServer, password="hunter2"))) as desk:
        desk.tls_port = free_port()
        options = tls_options(certificate, desk.tls_port)
        desk.redis.db.execute_command(
            "CONFIG", "SET", *(str(word) for pair in options.items() for word in pair)
        )
        yield desk


async def list_jobs(url):
    async with AsyncClient(url) as client:
        return await client.jobs()


@pytest.mark.parametrize(
    ("host", "trusted", "fault"),
    [
        ("localhost", False, "self.signed certificate.*ssl_ca_certs"),
        ("127.0.0.1", True, "mismatch.*by a name"),
    ],
)
def test_no_connection_sends_the_password_past_a_bad_certificate(tls_desk, certificate, host, trusted, fault):
    url = f"rediss://:hunter2@{host}:{tls_desk.tls_port}" + (
        f"?ssl_ca_certs={certificate}" if trusted else ""
    )
    tls_desk.redis.db.config_resetstat()
    with Client(url) as client:
        for connect in (client.jobs, lambda: asyncio.run(list_jobs(url)), lambda: upgrade(url)):
            with pytest.raises(ConfigError, match=f"TLS certificate .* is not trusted .*{fault}") as caught:
                connect()
            assert "hunter2" not in str(caught.value)
    with (
        celery_on(url).connection_for_read() as celery,
        pytest.raises(Exception, match="certificate verify failed"),
    ):
        celery.connect()
    assert "is not trusted" in refusal("migrate", DESKHAND_REDIS_URL=url)
    assert not {"cmdstat_auth", "cmdstat_hello"} & set(tls_desk.redis.db.info("commandstats"))


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("rediss://localhost:{port}?ssl_cert_reqs=none", "always verifies"),
        ("rediss://localhost:{port}?ssl_check_hostname=false", "always verifies"),
        ("rediss://localhost:{port}?ssl_ca_certs=absent.pem", "cannot be read"),
        ("redis://localhost:{port}?ssl_ca_certs=ca.pem", "start it with rediss"),
    ],
)
def test_a_url_that_would_not_verify_is_refused(url, words):
    with pytest.raises(ConfigError, match=words):
        Client(url.format(port=free_port()))


@pytest.mark.slow
def test_a_desk_runs_on_a_private_ca_behind_sentinel(tls_desk, certificate):
    desk, port = tls_desk, free_port()
    options = {"bind": "127.0.0.1", "port": 0, "tls-replication": "yes", **tls_options(certificate, port)}
    lines = [f"{name} {value}" for name, value in options.items()]
    lines += ["sentinel resolve-hostnames yes", "sentinel announce-hostnames yes"]
    lines += [f"sentinel monitor desk localhost {desk.tls_port} 2", "sentinel auth-pass desk hunter2"]
    (desk.folder / "sentinel.conf").write_text("\n".join(lines) + "\n")
    url = f"rediss+sentinel://:hunter2@localhost:{port}/desk"
    log = desk.folder / "sentinel.log"
    log.touch()
    sentinel = subprocess.Popen(
        ["redis-server", "sentinel.conf", "--sentinel", "--logfile", log], cwd=desk.folder
    )
    try:
        wait_for(lambda: "+monitor" in log.read_text())
        with Client(url) as client, pytest.raises(ConfigError, match="TLS certificate"):
            client.jobs()
        trusting = f"{url}?ssl_ca_certs={certificate}"
        desk.start_worker(DESKHAND_REDIS_URL=trusting)
        with Client(trusting) as client:
            assert client.submit("hi", agent="lab").wait(timeout=30).status == "done"
        assert len(asyncio.run(list_jobs(trusting))) == 1
    finally:
        sentinel.kill()
        sentinel.wait()


def test_celery_follows_the_url_and_not_its_own_variables(server_binary, tmp_path):
    with closing(Stack(server_binary, tmp_path, redis=partial(RedisServer, db=2))) as desk:
        server = f"redis://127.0.0.1:{desk.redis.port}"
        names = ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND")
        desk.start_worker(
            command=("celery", "-A", "workers", "worker"),
            DESKHAND_REDIS_URL=f"{server}?db=2&client_name=ours&socket_keepalive=yes&protocol=3",
            CELERY_CONFIG_MODULE="no_such_module",
            CELERY_LOADER="no_such_loader",
            **{f"CELERY_{name}": f"{server}/5" for name in names},
        )
        assert desk.run("hi").status == "done"
        clients = desk.redis.db.client_list()
        assert {each["db"] for each in clients} == {"2"}
        assert {each["name"] for each in clients if each["cmd"] == "brpop"} == {"ours"}
        assert list(desk.redis.db.info("keyspace")) == ["db2"]
        app = celery_on(desk.redis.url)
        app.conf.broker_transport_options = {"global_keyprefix": keys.CELERY_PREFIX}
        with app:
            (stats,) = app.control.inspect(timeout=30, limit=1).stats().values()
        assert stats["broker"]["port"] == desk.redis.port


def test_processes_are_started_afresh_where_forking_is_unsafe(own_desk):
    (own_desk.project / "as_on_macos.py").write_text(
        "import os\n"
        "from deskhand.cli import main\n"
        "from deskhand.worker import processes\n"
        "if __name__ == '__main__':\n"
        "    del os.fork\n"
        "    processes._START_METHOD = 'spawn'\n"
        "    main()\n"
    )
    parent = own_desk.start_worker("--processes", "2", command=("as_on_macos", "worker"), wait=False)
    try:
        wait_for(lambda: own_desk.log().count("Deskhand is ready") == 2 or parent.poll(), timeout=90)
        assert own_desk.run("hi").status == "done"
    finally:
        parent.terminate()
        parent.wait(60)
    assert own_desk.redis.db.zcard("dh:v2:workers") == 0
