import asyncio
import os
import signal
import sys
import time
import uuid
from dataclasses import replace

import psutil
import pytest

from hub.runtime.checks import run_check
from hub.runtime.errors import RunFailed
from hub.runtime.locks import try_lock
from hub.runtime.processes.environment import allowed_environment
from hub.runtime.processes.program import Keepers, Launcher, end_orphans
from tests.runtime.helpers import eventually, python


@pytest.fixture
def launcher(tmp_path):
    lock = try_lock(tmp_path)
    yield Launcher(
        runtime_id=uuid.uuid4().hex,
        directory=tmp_path,
        environment=allowed_environment(),
        lock=lock,
    )
    os.close(lock)


async def run(launcher, argv, stdin=b""):
    out, err = bytearray(), bytearray()
    code = await launcher.run(argv, stdin=stdin, stdout=out.extend, stderr=err.extend)
    return code, bytes(out), bytes(err)


async def test_input_output_and_exit_code(launcher):
    result = await run(launcher, ["sh", "-c", "cat; echo oops >&2; exit 3"], b"x" * 3_000_000)
    assert result == (3, b"x" * 3_000_000, b"oops\n")


async def test_a_program_may_ignore_a_large_input(launcher):
    assert await run(launcher, ["echo", "hi"], b"x" * 3_000_000) == (0, b"hi\n", b"")


async def test_a_signal_is_a_negative_code_and_kill_0_spares_the_keeper(launcher):
    assert (await run(launcher, ["sh", "-c", "kill -9 0"]))[0] == -signal.SIGKILL


async def test_pipelines_end_quietly_as_they_do_in_a_shell(launcher):
    assert await run(launcher, ["sh", "-c", "yes | head -1"]) == (0, b"y\n", b"")


async def test_the_program_holds_none_of_the_bridges_descriptors(launcher):
    program = python("""
        import os
        for descriptor in range(3, 200):
            try: os.fstat(descriptor)
            except OSError: continue
            print(descriptor)
    """)
    assert await run(launcher, program) == (0, b"", b"")


async def test_a_program_that_cannot_start_says_why(launcher):
    with pytest.raises(RunFailed, match=r"`absent` could not be started: No such file"):
        await run(launcher, ["/nowhere/absent"])


async def test_last_words_through_a_lingering_pipe_are_kept(launcher):
    _, out, _ = await run(launcher, ["sh", "-c", "(sleep 0.1; echo late) & echo early"])
    assert out == b"early\nlate\n"


async def test_a_result_is_not_held_up_by_what_the_program_leaves_running(launcher, tree):
    running = asyncio.create_task(run(launcher, tree.program("print('done')")))
    await tree.started()
    assert (await asyncio.wait_for(running, 10))[:2] == (0, b"done\n")
    assert tree.survivors() == []


async def test_cancelling_ends_the_whole_tree_even_when_cancelled_again(launcher, tree):
    running = asyncio.create_task(run(launcher, tree.program()))
    await tree.started()
    started = time.monotonic()
    while not running.done():
        running.cancel()
        await asyncio.sleep(0.1)
    assert running.cancelled()
    assert tree.survivors() == []
    assert time.monotonic() - started < 10


async def test_a_program_is_interrupted_first_and_its_goodbye_is_heard(launcher):
    heard = bytearray()
    program = python("""
        import time
        try:
            print("ready", flush=True)
            time.sleep(600)
        except KeyboardInterrupt:
            print("saved")
    """)
    running = asyncio.create_task(launcher.run(program, stdout=heard.extend))
    await eventually(lambda: heard)
    running.cancel()
    await asyncio.wait([running])
    assert heard == b"ready\nsaved\n"


async def test_killing_the_keeper_does_not_free_the_tree(launcher, tree):
    program = tree.program("os.kill(os.getppid(), 9); time.sleep(600)", hide=False)
    running = asyncio.create_task(run(launcher, program))
    await tree.started()
    with pytest.raises(RunFailed, match="supervisor"):
        await running
    assert tree.survivors() == []


async def test_a_keeper_waits_ahead_of_need_and_is_replaced_if_it_dies(launcher):
    def waiting():
        return [
            each.pid
            for each in psutil.Process().children()
            if each.status() != psutil.STATUS_ZOMBIE
            and launcher.runtime_id in each.environ().get("HUB_RUN_MARK", "")
        ]

    keepers = Keepers(launcher.runtime_id)
    ahead = replace(launcher, keepers=keepers, environment={"PATH": os.defpath, "WORD": "é"})
    [first] = await eventually(waiting)
    said = await run(ahead, ["sh", "-c", 'echo "$PPID $WORD $(pwd -P)$HOME"'])
    assert said == (0, f"{first} é {launcher.directory}\n".encode(), b"")
    [second] = await eventually(waiting)
    os.kill(second, signal.SIGKILL)
    await eventually(lambda: not psutil.pid_exists(second))
    assert await run(ahead, ["echo", "x" * 100_000]) == (0, b"x" * 100_000 + b"\n", b"")
    await keepers.close()
    assert waiting() == []


async def test_a_failing_reader_ends_the_program(launcher):
    def full_disk(data):
        raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        await launcher.run(["yes"], stdout=full_disk)


async def test_the_sweep_for_orphans_spares_a_living_bridges_programs(launcher, tree):
    running = asyncio.create_task(run(launcher, tree.program()))
    await tree.started()
    assert await end_orphans(launcher.runtime_id) == 0
    assert tree.survivors() == tree.processes
    tree.kill()
    await running


async def test_a_check_records_its_code_and_both_streams_in_order(launcher):
    log = bytearray()
    check = await run_check(
        "echo 1; echo 2 >&2; echo 3; exit 4", launcher, limit=30, log=log.extend
    )
    assert (check.exit_code, check.output_tail, check.passed) == (4, "1\n2\n3", False)
    assert log.endswith(b"exit 4\n1\n2\n3\n")


async def test_a_check_past_its_limit_has_no_exit_code(launcher):
    check = await run_check("echo $$; exec sleep 600", launcher, limit=2, log=lambda _: None)
    assert check.exit_code is None
    assert not psutil.pid_exists(int(check.output_tail))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_a_taken_secret_is_gone_from_the_start_up_environment():
    source = (
        "from hub.runtime.processes.environment import take_secret\n"
        "print(take_secret('SECRET'), 'sesame' in open('/proc/self/environ').read())"
    )
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", source, env=os.environ | {"SECRET": "sesame"}, stdout=-1
    )
    assert (await process.communicate())[0] == b"sesame False\n"
