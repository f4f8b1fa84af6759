"""Makes a new installation from a backup, on either database. It never writes over one."""

import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from pydantic import ValidationError
from pydantic_core import from_json
from sqlalchemy import Connection, update

from hub.control_plane.files.storage import Storage, make_durable
from hub.errors import Conflict, Invalid
from hub.operations.archive import MANIFEST, Manifest, blob_entry, blobs_in, table_entry
from hub.operations.keys import forget_request_digests, locked_out
from hub.safety.secrets import KEY_FILE, existing_keys, keys_in, save_keys
from hub.settings import Settings
from hub.store.copying import Values, fill, require_empty
from hub.store.direct import changing
from hub.store.opening import alone
from hub.store.tables.system import OutboxMessage


@dataclass(frozen=True, slots=True)
class Choices:
    key_file: Path | None = None
    without_key: bool = False
    reuse_bucket: bool = False


async def restore(settings: Settings, source: Path, choices: Choices) -> tuple[Manifest, str]:
    """Returns the manifest, and the names of whatever has secrets that no key at hand opens."""
    try:
        with ZipFile(source) as archive:
            if MANIFEST not in archive.namelist():
                raise BadZipFile("it has no manifest")
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            async with alone(settings):
                return manifest, await _restore(settings, archive, manifest, choices)
    except (BadZipFile, zlib.error, EOFError, ValidationError) as cause:
        why = "its manifest can't be read" if isinstance(cause, ValidationError) else cause
        raise Invalid(f"{source} is damaged, or is not a backup of hub: {why}.") from None


async def _restore(
    settings: Settings, archive: ZipFile, manifest: Manifest, choices: Choices
) -> str:
    storage, keys = Storage(settings), _keys_at_hand(settings, archive, choices)
    rows = partial(_rows, archive)
    # The rows are committed last, so a restore that is cut short can simply be run again.
    async with changing(settings) as run:
        await run(require_empty)
        if storage.bucket and not choices.reuse_bucket and not await storage.bucket.is_empty():
            raise Conflict(
                f"{settings.s3_url} holds files, and two hubs would delete each other's. Choose "
                "another prefix or, if the hub that wrote them is gone, pass --reuse-bucket."
            )
        await run(partial(fill, schema=manifest.schema_number, counts=manifest.rows, rows=rows))
        await run(_doubt_unsent_messages)
        await run(forget_request_digests)
        locked = await run(partial(locked_out, keys=keys))
        if locked and not choices.without_key:
            raise Conflict(
                f"No key at hand opens the secrets of {locked}, so nothing was restored. Pass the "
                f"old {KEY_FILE} as --key-file, or set HUB_SECRET_KEY as it was. If the key is "
                "lost, pass --without-key and enter those secrets again."
            )
        for key in await run(blobs_in):
            await _put_back(storage, archive, key, is_faulty=key in manifest.faulty_files)
        if keys and not settings.secret_key:
            save_keys(settings.data / KEY_FILE, keys)
    return locked


def _keys_at_hand(settings: Settings, archive: ZipFile, choices: Choices) -> list[str]:
    if settings.secret_key:
        if choices.key_file:
            raise Conflict("HUB_SECRET_KEY is set, and would be used instead of --key-file.")
        return existing_keys(settings)
    given = choices.key_file.read_bytes() if choices.key_file else b""
    packed = archive.read(KEY_FILE) if KEY_FILE in archive.namelist() else b""
    return list(dict.fromkeys([*keys_in(given), *keys_in(packed), *existing_keys(settings)]))


def _rows(archive: ZipFile, table: str) -> Iterator[Values]:
    with _entry(archive, table_entry(table)) as lines:
        for line in lines:
            try:
                yield from_json(line)
            except ValueError:
                raise BadZipFile(f"a row of {table} can't be read") from None


def _doubt_unsent_messages(connection: Connection) -> None:
    """The old hub may have sent them after the backup, so each is looked for before it is sent."""
    unsent = update(OutboxMessage).where(OutboxMessage.state.in_(["pending", "failed"]))
    connection.execute(unsent.values(in_doubt=True))


async def _put_back(storage: Storage, archive: ZipFile, key: str, *, is_faulty: bool) -> None:
    if not key.replace("/", "").isalnum() or key.startswith("/"):
        raise BadZipFile("a file's name is not one that hub gives")
    if is_faulty and blob_entry(key) not in archive.NameToInfo:
        return
    path = storage.path(key)
    path.parents[2].mkdir(mode=0o700, exist_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    with _entry(archive, blob_entry(key)) as entry, path.open("wb") as file:
        shutil.copyfileobj(entry, file)
        make_durable(file, path)
    await storage.settle(key)


def _entry(archive: ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except KeyError:
        raise BadZipFile(f"it lacks {name}") from None
