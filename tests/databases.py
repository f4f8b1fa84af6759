"""Throwaway PostgreSQL and Redis servers, and empty databases copied from a template."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import asyncpg
import pytest

from hub.settings import Settings
from hub.store.bus import Bus
from hub.store.clock import system_clock
from hub.store.direct import SQLITE_FILE
from hub.store.opening import open_store

NOT_DURABLE = ["-F", "--full_page_writes=off", "--wal_level=minimal", "--max_wal_senders=0"]


def free_port():
    """One that stays free while a server starts or restarts, whatever other tests do meanwhile."""
    # Below the range from which the system gives ports to clients and to servers on port 0.
    for port in range(20_000, 32_000):
        with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as claim:
            claim.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            claim.detach()  # The UDP port of that number keeps others off it until we exit.
            return port
    raise RuntimeError("No port is free.")


def wait_for_port(port, process):
    while process.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    raise RuntimeError(f"{process.args} exited with {process.returncode}")


def postgres_programs():
    """The folder that holds initdb. Debian keeps it off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(found[-1]).resolve().parent


class Postgres:
    def __init__(self, durable=False):
        self._programs = postgres_programs()
        if not self._programs:
            pytest.skip("needs PostgreSQL: initdb was not found")
        self.port = free_port()
        self._durable = durable
        self._names = itertools.count()
        self._folder = tempfile.mkdtemp(prefix="hub-postgres-")
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        init = ["--auth=trust", "--username=hub", "--encoding=UTF8", "--locale=C.UTF-8", "-N"]
        assert self._spawn("initdb", *init).wait() == 0
        self.start()

    def start(self):
        options = ["-p", str(self.port), "-k", "", "-h", "127.0.0.1"]
        self.process = self._spawn("postgres", *options, *([] if self._durable else NOT_DURABLE))
        while subprocess.call([self._programs / "pg_isready", "-qh127.0.0.1", f"-p{self.port}"]):
            assert self.process.poll() is None
            time.sleep(0.05)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, database):
        return f"postgresql://hub@127.0.0.1:{self.port}/{database}"

    async def create_database(self, template="template1"):
        name = f"hub_{next(self._names)}"
        await self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    async def execute(self, statement):
        connection = await asyncpg.connect(self.url("postgres"))
        try:
            await connection.execute(statement)
        finally:
            await connection.close()

    def _spawn(self, program, *arguments):
        return subprocess.Popen(
            [self._programs / program, "-D", self._folder, *arguments],
            user=self._user,
            cwd=self._folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )


@contextlib.contextmanager
def redis_server(port):
    if not shutil.which("redis-server"):
        pytest.skip("needs Redis: redis-server was not found")
    command = ["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for_port(port, process)
            yield f"redis://127.0.0.1:{port}"
        finally:
            process.kill()


class Databases:
    """Migrates once per kind of database, then hands out copies."""

    def __init__(self, folder):
        self._folder = folder
        self._template = None
        self.postgres = None

    @contextlib.asynccontextmanager
    async def fresh(self, kind, data):
        """Yields settings for an empty store in the folder `data`."""
        data.mkdir(exist_ok=True)
        settings = {"data": data, "port": 0, "rate_limit": 1e6, "allow_hosts": "127.0.0.1"}
        if kind == "sqlite":
            if not (self._folder / SQLITE_FILE).exists():
                await _migrate(Settings(data=self._folder))
            shutil.copy(self._folder / SQLITE_FILE, data)
            yield Settings(**settings)
            return
        if not self._template:
            self.postgres = Postgres()
            self._template = await self.postgres.create_database()
            await _migrate(Settings(data=data, database_url=self.postgres.url(self._template)))
        name = await self.postgres.create_database(self._template)
        try:
            yield Settings(**settings, database_url=self.postgres.url(name))
        finally:
            await self.postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def close(self):
        if self.postgres:
            self.postgres.close()


async def _migrate(settings):
    async with open_store(settings, Bus(), system_clock):
        pass
