"""What an earlier version stored must open, whole, on both databases."""

import hashlib

import pytest
from sqlalchemy import NullPool, create_engine
from sqlalchemy.ext.asyncio import create_async_engine

from hub.app import open_hub, serving
from hub.settings import Settings
from hub.store.direct import SQLITE_FILE
from hub.store.migrations import FOLDER
from hub.store.tables.system import Connection
from tests.clients import Api, Org
from tests.control_plane.files.helpers import content
from tests.store import kept


async def in_database(settings, work, *arguments):
    if settings.database_url is None:
        engine = create_engine(f"sqlite:///{settings.data / SQLITE_FILE}", poolclass=NullPool)
        with engine.begin() as connection:
            return work(connection, *arguments)
    url = settings.database_url.get_secret_value().replace(":", "+asyncpg:", 1)
    async with create_async_engine(url, poolclass=NullPool).begin() as connection:
        return await connection.run_sync(work, *arguments)


def test_every_schema_has_a_kept_store():
    assert sorted(path.name[:4] for path in FOLDER.glob("versions/[0-9]*.py")) == kept.SCHEMAS


@pytest.mark.parametrize("schema", kept.SCHEMAS)
async def test_a_kept_store_opens_whole(schema, settings, databases, tmp_path, session):
    stored = kept.read(schema)
    rows = stored["rows"]
    url = settings.database_url and databases.postgres.url(
        await databases.postgres.create_database()
    )
    settings = Settings(data=tmp_path / "kept", port=0, database_url=url, rate_limit=1e6)
    for name, text in stored["files"].items():
        (settings.data / name).parent.mkdir(parents=True, exist_ok=True)
        (settings.data / name).write_bytes(text.encode())
    await in_database(settings, kept.put_back, schema, rows)

    async with open_hub(settings) as hub:
        assert await in_database(settings, kept.missing_from, rows) == []
        wiki = await hub.store.read(lambda db: db.get(Connection, rows["connections"][0]["id"]))
        assert hub.vault.unseal(wiki.sealed_secrets)["api_token"]

        # The timers would archive and expire what has grown old since it was kept.
        hub.store.clock = hub.clock = lambda: wiki.created_at
        async with serving(hub):
            owner = Api(session, settings.base_url, stored["token"])
            tasks = {task["id"]: task for task in await owner.items("/tasks")}
            assert tasks.keys() == {row["id"] for row in rows["tasks"]}
            for row in rows["submissions"]:
                assert (await owner.get(f"/submissions/{row['id']}"))["state"] == row["state"]
                assert (await owner.get(f"/submissions/{row['id']}/assessment"))["criteria"]
            for row in rows["file_versions"]:
                data = await content(owner, f"/files/{row['file_id']}")
                assert hashlib.sha256(data).hexdigest() == row["sha256"]
            stock = [key for key, task in tasks.items() if "stock" in task["labels"]]
            assert (
                [task["id"] for task in await owner.items("/tasks", label="Stock")] == stock != []
            )
            for words in ("倉庫", "stocktaking"):
                [hit] = await owner.items("/tasks/search", q=words)
                assert "Kept: 東京の倉庫" in str(hit)

            org = Org(hub, owner)
            org.project = {"id": "OPS"}
            org.agent = await owner.post("/agents", name="Newcomer", handle="newcomer")
            org.runtime = await org.add_runtime()
            task = await org.in_review()
            done = await owner.post(f"/tasks/{task['id']}/review", decision="accept")
            assert done["status"] == "done"
