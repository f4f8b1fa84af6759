import asyncio

from hub.store.background import Background, cancel_all


async def test_a_job_that_fails_as_it_is_cancelled_does_not_hold_up_the_stop():
    starts, background = [], Background()

    async def fail_when_cancelled():
        starts.append(1)
        try:
            await asyncio.sleep(5 if len(starts) == 1 else 0)
        except asyncio.CancelledError:
            raise ConnectionError("lost while cleaning up") from None

    background.every(0.01, fail_when_cancelled)
    async with asyncio.timeout(3), background.running():
        await asyncio.sleep(0)
    assert starts == [1]


async def test_cancelling_all_waits_for_each_clean_up_even_if_one_fails():
    cleaned = []

    async def clean_up_after(seconds):
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(seconds)
            cleaned.append(seconds)
            raise ConnectionError

    tasks = [asyncio.create_task(clean_up_after(seconds)) for seconds in (0, 0.01)]
    await asyncio.sleep(0)
    await cancel_all(*tasks)
    assert cleaned == [0, 0.01]
