import asyncio

from tests.conftest import sqlite_only


async def rename(org, tag, title="Renamed"):
    return await org.owner.send("PATCH", "/tasks/OPS-1", {"If-Match": tag}, json={"title": title})


async def test_of_racing_edits_with_one_tag_one_wins(org):
    await org.task()
    tag = (await org.owner.send("GET", "/tasks/OPS-1")).headers["ETag"]
    answers = await asyncio.gather(*(rename(org, tag, f"Title {n}") for n in range(8)))
    assert sorted(each.status for each in answers) == [200] + [412] * 7
    [winner] = [each for each in answers if each.ok]
    current = await org.owner.send("GET", "/tasks/OPS-1")
    assert await current.json() == await winner.json()
    assert current.headers["ETag"] == winner.headers["ETag"] != tag


@sqlite_only
async def test_a_tag_is_understood_as_clients_and_proxies_write_it(org):
    await org.task()
    for number, tag in enumerate(['"1"', 'W/"2"', "3", '"1", "4"', "*"]):
        assert (await rename(org, tag, f"Title {number}")).status == 200
    for tag in ('"1"', '"99"', "nonsense"):
        assert (await rename(org, tag)).status == 412


@sqlite_only
async def test_the_header_is_never_ignored(org):
    task = await org.in_review()
    stale, review = {"If-Match": '"1"'}, {"decision": "accept"}
    assert (await org.owner.send("POST", "/tasks/OPS-1/review", stale, json=review)).status == 412
    assert (await org.fresh(task))["status"] == "in_review"
    assert (await org.owner.send("PATCH", "/settings", stale, json={})).status == 412
    assert (await org.owner.send("PATCH", "/tasks/OPS-2", stale, json={})).status == 404

    current = {"If-Match": f'"{task["version"]}"', "Idempotency-Key": "k"}
    for _ in range(2):
        assert (await org.owner.send("POST", "/tasks/OPS-1/review", current, json=review)).ok

    await org.assigned()
    assert (await org.runtime.send("POST", "/runtime/claim", stale, json={})).status == 412
