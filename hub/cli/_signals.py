"""Ending a command cleanly on Ctrl-C, a stop or a hang-up."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


async def until_told_to_stop() -> None:
    stop = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    await stop.wait()


async def until_signalled(main: Coroutine[Any, Any, None]) -> None:
    """Listens for signals from the start, so that an early Ctrl-C also cleans up."""
    task = asyncio.create_task(main)

    def shut_down() -> None:
        if not task.cancelling():
            logging.info("Shutting down.")
            task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # `nohup` asks for a hang-up to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, shut_down)
    with suppress(asyncio.CancelledError):
        await task
