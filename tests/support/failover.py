"""A primary and a replica behind a Sentinel. It stands in for `RedisServer`, as in `Stack(..., redis=Failover)`."""

import contextlib
import subprocess

import redis

from tests.support.needs import free_port, wait_for
from tests.support.stack import RedisServer

SERVICE = "desk"


class Failover:
    """The Sentinel never promotes by itself: its quorum is out of reach. `kill` ends all three processes."""

    def __init__(self, binary, folder, password=None, sentinel_password=None, db=0):
        self._binary, self._folder, self._password = binary, folder, password
        options = ["--repl-diskless-sync-delay", "0"]
        options += ["--masterauth", password] if password else []
        servers = []
        for name in ("redis-a", "redis-b"):
            (folder / name).mkdir()
            servers.append(RedisServer(binary, folder / name, *options, password=password, db=db))
        self.primary, self.replica = servers

        self.sentinel_port, self._sentinel_password = free_port(), sentinel_password
        self.sentinel = redis.Redis("127.0.0.1", self.sentinel_port, password=sentinel_password, retry=None)
        credentials = f":{password}@" if password else ""
        self.url = f"redis+sentinel://{credentials}127.0.0.1:{self.sentinel_port}/{SERVICE}/{db}"
        self.url += f"?sentinel_password={sentinel_password}" if sentinel_password else ""
        self._join()

    @property
    def db(self):
        """The present primary. Ask again after `fail_over`."""
        return self.primary.db

    @property
    def port(self):
        return self.primary.port

    def fail_over(self):
        """Swap the two. Redis's FAILOVER holds writes back until the replica has every one."""
        wait_for(self._is_in_step)
        self.primary.db.execute_command("FAILOVER", "TO", "127.0.0.1", self.replica.port)
        wait_for(lambda: self.primary.db.info("replication")["master_failover_state"] == "no-failover")
        self.primary, self.replica = self.replica, self.primary
        assert self.primary.db.info("replication")["role"] == "master"
        # Sentinel's own failover would not wait for the replica, so it is only told of this one.
        self.sentinel.execute_command("SENTINEL", "REMOVE", SERVICE)
        self._monitor()
        wait_for(self._is_in_step)

    def kill(self):
        self._process.kill()
        self._process.wait()
        self.sentinel.connection_pool.disconnect()
        self.primary.kill()
        self.replica.kill()

    def start(self):
        self.primary.start()
        self.replica.start()
        self._join()

    def _join(self):
        self.replica.db.replicaof("127.0.0.1", self.primary.port)
        lines = ["bind 127.0.0.1", f"port {self.sentinel_port}"]
        lines += [f"requirepass {self._sentinel_password}"] if self._sentinel_password else []
        config = self._folder / "sentinel.conf"
        config.write_text("\n".join(lines) + "\n")
        self._process = subprocess.Popen(
            [self._binary, config, "--sentinel"], cwd=self._folder, stdout=subprocess.DEVNULL
        )
        wait_for(self._sentinel_answers)
        self._monitor()
        wait_for(self._is_in_step)

    def _monitor(self):
        self.sentinel.execute_command("SENTINEL", "MONITOR", SERVICE, "127.0.0.1", self.primary.port, 2)
        if self._password:
            self.sentinel.execute_command("SENTINEL", "SET", SERVICE, "auth-pass", self._password)

    def _sentinel_answers(self):
        with contextlib.suppress(redis.ConnectionError):
            return self.sentinel.ping()

    def _is_in_step(self):
        seen = self.primary.db.info("replication").get("slave0", {})
        follows = self.replica.db.info("replication").get("master_link_status") == "up"
        return follows and seen.get("state") == "online"
