"""What can be checked of the deployment files without running them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from hub.settings import Settings

ROOT = Path(__file__).parents[2]


def test_systemd_accepts_the_units(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    for unit in (ROOT / "deploy/systemd").iterdir():
        # It insists that the program exists.
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/hub/bin/hub", "/bin/true"))
    units = sorted(tmp_path.iterdir())
    checked = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert checked.returncode == 0 and str(tmp_path) not in checked.stderr, checked.stderr


def test_compose_accepts_its_file_and_insists_on_a_password(tmp_path):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")
    folder = shutil.copytree(ROOT / "deploy", tmp_path / "deploy")

    def config(variables):
        (folder / ".env").write_text(variables)
        command = ["docker-compose", "config"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    assert "POSTGRES_PASSWORD" in config("DOMAIN=hub.test\n").stderr
    whole = config("DOMAIN=hub.test\nPOSTGRES_PASSWORD=abc\n").stdout
    assert whole.count("postgresql://hub:abc@postgres/hub") >= 2


def test_every_variable_is_real_and_in_the_manual():
    real = {f"HUB_{name.upper()}" for name in Settings.model_fields}
    files = [ROOT / "Dockerfile", *ROOT.glob("deploy/*.yaml"), *ROOT.glob("deploy/systemd/*")]
    files += [ROOT / f"docs/{page}.md" for page in ("deployment", "backup", "monitoring")]
    assert {name for f in files for name in re.findall(r"HUB_\w+[A-Z]\b", f.read_text())} <= real
    assert real <= set(re.findall(r"HUB_\w+", (ROOT / "docs/configuration.md").read_text()))
