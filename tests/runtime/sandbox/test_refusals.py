import sys
import tempfile

import pytest

from hub.protocol.evidence import Check
from hub.runtime.checks import notes_on
from hub.runtime.options import Options
from hub.runtime.sandbox.boundary import Boundaries
from hub.runtime.sandbox.refusals import refusals_in

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Linux's own messages")


@pytest.fixture
async def boundary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    options = Options(url="", token="", workspace=tmp_path / "shop")
    with Boundaries(options, []).around(tmp_path / "shop", None, read_only=False) as boundary:
        yield boundary


async def test_a_complaint_counts_only_if_its_path_is_out_of_reach(boundary):
    shop = boundary.root
    for printed, settings in {
        "cat: /var/a.txt: No such file or directory": ['readable = ["/var/a.txt"]'],
        "/bin/sh: 1: cannot open /var/b: No such file": ['readable = ["/var/b"]'],
        "[Errno 2] No such file or directory: '/var/my notes'": ['readable = ["/var/my notes"]'],
        "Error: ENOENT: no such file or directory, open '/var/c'": ['readable = ["/var/c"]'],
        "touch: cannot touch \u2018/usr/d/e\u2019: Read-only file system": [
            'writable = ["/usr/d"]'
        ],
        f"cat: {shop}/typo: No such file or directory": [],
        "cat: /etc/shadow: Permission denied": [],
        "expected ENOENT for /path/to/nothing": [],
        "/var/a.txt\nNo such file at https://example.com/var/x": [],
    }.items():
        found = dict.fromkeys(each.setting for each in refusals_in(printed, boundary))
        assert list(found) == settings, printed


async def test_a_failed_check_names_the_setting(boundary):
    printed = f"cat: /var/a: No such file\ntouch: {boundary.root}/.git/x: Read-only file system"
    [note] = notes_on([Check(command="make", exit_code=1, output_tail=printed)], 0, boundary)
    assert note.endswith('calls for `readable = ["/var/a"]`.')


async def test_a_long_temporary_folder_leaves_room_for_sockets(boundary):
    assert len(bytes(boundary.plumbing / f"claude-http-{'0' * 16}.sock")) < 104
    assert boundary.plumbing.is_dir()
