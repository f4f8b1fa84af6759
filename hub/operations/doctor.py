"""Checks the parts that an installation stands on. It takes no lock and changes no row."""

import asyncio
import os
import shutil
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import urlsplit

import aiohttp
from sqlalchemy import Connection, select
from sqlalchemy.exc import DBAPIError

from hub.control_plane.files.storage import Storage, key_of
from hub.errors import HubError, NotFound
from hub.operations.backup import STAMP_FILE
from hub.operations.findings import Finding
from hub.operations.keys import locked_out
from hub.operations.work_checks import check_work
from hub.runtime.service.addresses import is_loopback
from hub.safety.secrets import KEY_FILE, existing_keys
from hub.settings import Settings
from hub.store.clock import system_clock
from hub.store.direct import SQLITE_FILE, snapshot
from hub.store.migrations import known_schemas, require_known, stored_schema
from hub.store.opening import open_beside
from hub.store.schema import new_id
from hub.store.tables.files import FileVersion

PATIENCE_SECONDS = 5
LITTLE_SPACE_BYTES = 2**30
FILES_SAMPLED = 100
BACKUP_EVERY = timedelta(days=7)

_INIT = "Run `hub init`, or give the --data and HUB_DATABASE_URL that the hub uses."


async def examine(settings: Settings) -> list[Finding]:
    """In the order in which things should be mended."""
    if not settings.data.is_dir():
        return [Finding("Data folder", "problem", f"{settings.data} does not exist.", _INIT)]
    findings = [_folder(settings), await _database(settings)]
    is_readable = findings[-1].level == "ok"
    if is_readable:
        async with snapshot(settings) as run:
            findings += await run(_settings_of_postgresql) if settings.database_url else []
        findings += [await _key(settings), await _files(settings)]
    if settings.redis_url or settings.database_url:
        findings.append(await _redis(settings))
    findings += await _server(settings)
    if is_readable:
        async with open_beside(settings) as store:
            findings += await store.read(partial(check_work, base_url=settings.base_url))
        findings.append(_backup(settings))
    return findings


def _folder(settings: Settings) -> Finding:
    finding, folder = partial(Finding, "Data folder"), settings.data
    free = shutil.disk_usage(folder).free
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        return finding("problem", f"This user can't write to {folder}.", "Run as the hub's user.")
    if free < LITTLE_SPACE_BYTES:
        return finding("problem", f"Only {free // 2**20} MB are free.", "Make room on its disk.")
    inside = [folder / name for name in (KEY_FILE, SQLITE_FILE, "files")]
    if folder.stat().st_mode & 0o001 and any(
        path.exists() and path.stat().st_mode & 0o004 for path in inside
    ):
        return finding("problem", "Every user here can read it.", f"Run `chmod 700 {folder}`.")
    return finding("ok", f"{folder} has {free / 2**30:,.0f} GB free.")


async def _database(settings: Settings) -> Finding:
    finding = partial(Finding, "Database")
    try:
        async with snapshot(settings) as run:
            schema = await run(stored_schema)
            damage = None if settings.database_url else await run(_damage_to_sqlite)
    except NotFound as error:
        return finding("problem", error.detail, _INIT)
    except HubError as error:
        return finding("problem", error.detail, "Start PostgreSQL, or correct that address.")
    except DBAPIError as error:
        return finding("problem", f"It can't be read: {error.orig}", "Restore a backup.")
    if damage:
        return finding("problem", f"It is damaged: {damage}", "Restore a backup.")
    if schema is None:
        return finding("problem", "It is empty.", _INIT)
    try:
        require_known(schema)
    except HubError as error:
        return finding("problem", "A newer hub wrote it.", error.detail)
    if schema != known_schemas()[-1]:
        remedy = "Run `hub backup`, then start this version, which upgrades it."
        return finding("advice", f"It has the older schema {schema}.", remedy)
    kind = "PostgreSQL" if settings.database_url else "SQLite"
    return finding("ok", f"{kind}, with the current schema, {schema}.")


def _damage_to_sqlite(connection: Connection) -> str | None:
    verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    return None if verdict == "ok" else verdict


def _settings_of_postgresql(connection: Connection) -> list[Finding]:
    def setting(name: str) -> object:
        return connection.exec_driver_sql(f"SHOW {name}").scalar()

    problem = partial(Finding, "PostgreSQL", "problem")
    findings = [
        problem(f"{name} is off, so a crash can lose what hub has answered.", f"Turn {name} on.")
        for name in ("fsync", "synchronous_commit")
        if setting(name) == "off"
    ]
    if setting("server_encoding") != "UTF8":
        findings.append(problem("Its encoding is not UTF8.", "Restore a backup to one that is."))
    return findings


async def _key(settings: Settings) -> Finding:
    finding, keys = partial(Finding, "Secret key"), existing_keys(settings)
    async with snapshot(settings) as run:
        names = await run(partial(locked_out, keys=keys))
    if names:
        remedy = f"Put the original {KEY_FILE} or HUB_SECRET_KEY back, or enter them again."
        return finding("problem", f"It does not open the secrets of {names}.", remedy)
    if len(keys) > 1:
        remedy = "Stop the hub, run `hub rotate-key`, and unset any HUB_PREVIOUS_SECRET_KEY."
        return finding("advice", "An earlier key is still accepted.", remedy)
    return finding("ok", "It opens every stored secret.")


async def _files(settings: Settings) -> Finding:
    finding, storage = partial(Finding, "Work Files"), Storage(settings)
    newest = select(FileVersion.org_id, FileVersion.blob_id).order_by(FileVersion.id.desc())
    async with snapshot(settings) as run:
        blobs = await run(lambda connection: connection.execute(newest.limit(FILES_SAMPLED)).all())
    try:
        if storage.bucket:
            await storage.bucket.try_out(f"doctor/{new_id()}")
        missing = sum([not await storage.holds(key_of(*blob)) for blob in blobs])
    except HubError as error:
        return finding("problem", error.detail, "Check the HUB_S3_ settings and that server.")
    if missing:
        remedy = "Give the --data and HUB_S3_URL that the hub uses, or restore a backup."
        return finding("problem", f"Of the newest {len(blobs)}, {missing} lack bytes.", remedy)
    where = settings.s3_url or "the data folder"
    checked = f"Checked: the newest {len(blobs)}." if blobs else "There are none yet."
    return finding("ok", f"Kept in {where}. {checked}")


async def _redis(settings: Settings) -> Finding:
    from redis.asyncio import Redis
    from redis.exceptions import RedisError

    finding = partial(Finding, "Redis")
    if not settings.redis_url:
        return finding("ok", "None is set, which suits one process. Several need HUB_REDIS_URL.")
    try:
        async with (
            asyncio.timeout(PATIENCE_SECONDS),
            Redis.from_url(settings.redis_url.get_secret_value()) as redis,
        ):
            await redis.eval("return 1", 0)  # Rate limits need scripts.
    except (RedisError, OSError) as error:
        remedy = "Start it, or correct HUB_REDIS_URL. Until then work is slower, and none is lost."
        return finding("problem", f"It can't be used: {str(error) or 'no answer'}", remedy)
    return finding("ok", "It answers.")


async def _server(settings: Settings) -> list[Finding]:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    here = f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"
    if why := await _why_not_ready(here):
        remedy = "Start `hub serve`, or give the --port that it uses."
        return [Finding("Server", "problem", f"No hub is ready at {here}: {why}", remedy)]
    serving, finding = Finding("Server", "ok", f"Ready at {here}."), partial(Finding, "Address")
    url, remedy = settings.public_url, "Put an HTTPS proxy in front, and set HUB_PUBLIC_URL to it."
    if url is None and is_loopback(settings.host):
        return [serving]
    if url is None:
        return [serving, finding("problem", "Links that hub sends name 127.0.0.1.", remedy)]
    if why := await _why_not_ready(url):
        remedy = "Check the proxy, its certificate and HUB_PUBLIC_URL."
        return [serving, finding("problem", f"No hub is ready at {url}: {why}", remedy)]
    if url.startswith("http:") and not is_loopback(urlsplit(url).hostname):
        return [serving, finding("problem", "The network can read tokens sent to it.", remedy)]
    return [serving, finding("ok", f"Ready at {url}.")]


async def _why_not_ready(url: str) -> str | None:
    try:
        async with (
            asyncio.timeout(PATIENCE_SECONDS),
            aiohttp.request("GET", f"{url}/readyz", allow_redirects=False) as response,
        ):
            return None if response.status == 200 else f"it answered {response.status}."
    except aiohttp.ClientSSLError:
        return "its certificate is not trusted here."
    except (aiohttp.ClientError, OSError):
        return "nothing answered."


def _backup(settings: Settings) -> Finding:
    finding, stamp = partial(Finding, "Backup"), settings.data / STAMP_FILE
    remedy = "Run `hub backup FOLDER` every day, and keep a copy of the secret key apart."
    if not stamp.exists():
        return finding("advice", "None has been taken.", remedy)
    taken = datetime.fromtimestamp(stamp.stat().st_mtime, UTC)
    found = f"The last was taken at {taken:%Y-%m-%d %H:%M} UTC."
    is_recent = system_clock() - taken < BACKUP_EVERY
    return finding("ok", found) if is_recent else finding("advice", found, remedy)
