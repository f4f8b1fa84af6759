import subprocess
import sys

import pytest

HANGS_UP_ON_ITSELF = """
import asyncio, signal
from hub.cli._signals import until_signalled

async def main():
    signal.raise_signal(signal.SIGHUP)
    await asyncio.sleep(0.1)
    print("went on")

signal.signal(signal.SIGHUP, signal.{})
asyncio.run(until_signalled(main()))
"""


@pytest.mark.parametrize(("inherited", "said"), [("SIG_DFL", ""), ("SIG_IGN", "went on\n")])
def test_a_hang_up_stops_a_command_cleanly_unless_it_runs_under_nohup(inherited, said):
    program = [sys.executable, "-c", HANGS_UP_ON_ITSELF.format(inherited)]
    assert subprocess.check_output(program, text=True, timeout=30) == said
