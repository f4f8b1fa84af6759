import asyncio
import os
import time

import psutil
import pytest

from hub.connectors.convert.formats import convert_file
from hub.connectors.convert.limits import MEGABYTE
from hub.connectors.convert.pool import ConverterPool
from hub.connectors.convert.result import ConversionError


@pytest.fixture
def pool():
    pool = ConverterPool(size=1, seconds=2, memory=512 * MEGABYTE)
    yield pool
    pool.close()


async def test_a_worker_starts_on_first_use_and_is_used_again():
    before = len(psutil.Process().children())
    pool = ConverterPool(size=1)
    assert len(psutil.Process().children()) == before
    worker = await pool.run(os.getpid)
    assert (await pool.run(convert_file, b"a,b\n1,2", "x.csv")).markdown.startswith("| a | b |")
    assert await pool.run(os.getpid) == worker != os.getpid()
    pool.close()
    assert not psutil.pid_exists(worker)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ((os.abort,), "stopped while reading"),
        ((time.sleep, 60), "limit of 2 seconds"),
        ((bytearray, 1024 * MEGABYTE), "limit of 512 MB of memory"),
        ((int, "not a number"), "ValueError"),
    ],
)
async def test_a_failure_costs_one_document(pool, call, cause):
    failed, following = await asyncio.gather(
        pool.run(*call), pool.run(convert_file, b"Still here", "a.txt"), return_exceptions=True
    )
    assert isinstance(failed, ConversionError)
    assert cause in str(failed)
    assert following.markdown == "Still here"


async def test_giving_up_ends_the_work(pool):
    worker = await pool.run(os.getpid)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(pool.run(time.sleep, 1), 0.1)
    assert await pool.run(os.getpid) != worker


async def test_a_worker_that_died_while_idle_is_replaced(pool):
    worker = psutil.Process(await pool.run(os.getpid))
    worker.kill()
    while worker.status() != psutil.STATUS_ZOMBIE:
        await asyncio.sleep(0.01)
    assert await pool.run(len, "abc") == 3


async def test_workers_get_no_secrets_and_may_print(pool, monkeypatch):
    monkeypatch.setenv("HUB_DATABASE_URL", "postgresql://hub:secret@db/hub")
    assert await pool.run(os.write, 1, b"noise") == 5
    assert await pool.run(os.getenv, "HUB_DATABASE_URL") is None
