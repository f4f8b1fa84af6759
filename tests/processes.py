"""`hub` as users run it: in a process of its own."""

import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

from tests.databases import free_port

# `.ci/installed` names a `hub` that was installed outside the checkout.
_INSTALLED = os.environ.get("INSTALLED_HUB")
HUB = [_INSTALLED] if _INSTALLED else [sys.executable, "-m", "hub"]


def environment(settings=None, **extra):
    env = {name: value for name, value in os.environ.items() if not name.startswith("HUB_")}
    env |= {"HUB_ALLOW_HOSTS": "127.0.0.1", "HUB_RATE_LIMIT": "1000000"}
    if settings and settings.database_url:
        env["HUB_DATABASE_URL"] = settings.database_url.get_secret_value()
    return env | extra


class HubProcess:
    """`with HubProcess(settings) as server:` has run `hub init` and is serving at `server.url`."""

    def __init__(self, settings, **env):
        self.port = free_port()
        self._where = ["--data", str(settings.data)]
        self._env = environment(settings, **env)

    def __enter__(self):
        init = [*HUB, "init", *self._where, "--org", "Acme", "--email", "owner@example.com"]
        printed = json.loads(subprocess.check_output([*init, "--json"], env=self._env))
        self.start()
        self.token = printed["token"]
        self.sign_in_url = self.url + urlsplit(printed["sign_in_url"]).path
        return self

    def __exit__(self, *exc_info):
        self.kill()

    def start(self):
        serve = [*HUB, "serve", *self._where, "--port", str(self.port)]
        self.process = subprocess.Popen(serve, env=self._env, stdout=subprocess.PIPE, text=True)
        with self.process.stdout as printed:
            announced = printed.readline()
        assert announced, f"{serve} exited with {self.process.wait()}"
        self.url = announced.split()[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()
