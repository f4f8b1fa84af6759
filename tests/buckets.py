"""A throwaway SeaweedFS: a real S3-compatible server, on loopback, that checks signatures."""

import itertools
import json
import shutil
import subprocess

import pytest
from pydantic import SecretStr

from tests.databases import free_port, wait_for_port

ACCESS_KEY, SECRET_KEY = "hub-tests", "a-secret-for-tests"
_PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


class Seaweed:
    def __init__(self, folder):
        if not shutil.which("weed"):
            pytest.skip("needs SeaweedFS: weed was not found")
        admin = {"name": "hub", "actions": ["Admin"]}
        admin["credentials"] = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        (folder / "s3.json").write_text(json.dumps({"identities": [admin]}))
        ports = {name: free_port() for name in _PORTS}
        self.process = subprocess.Popen(
            [
                *("weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
                *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"),
                *("-master.volumeSizeLimitMB=256", "-volume.max=50", "-master.raftHashicorp"),
                "-master.electionTimeout=500ms",
                *(f"-{name}={port}" for name, port in ports.items()),
            ],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.url = f"http://127.0.0.1:{ports['s3.port']}"
        self._prefixes = itertools.count()
        try:
            wait_for_port(ports["s3.port"], self.process)
            signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{ACCESS_KEY}:{SECRET_KEY}"]
            create = ["curl", "-sSf", "--noproxy", "*", "-X", "PUT", *signed, f"{self.url}/files"]
            subprocess.run(create, check=True, stdout=subprocess.DEVNULL)
        except BaseException:
            self.close()
            raise

    def settings(self):
        """For a prefix of its own."""
        return {
            "s3_url": f"s3://files/hub-{next(self._prefixes)}",
            "s3_endpoint": self.url,
            "s3_access_key": ACCESS_KEY,
            "s3_secret_key": SecretStr(SECRET_KEY),
        }

    def close(self):
        self.process.kill()
        self.process.wait()
