"""An S3-compatible bucket. Bytes pass through in pieces, whatever a file's size."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import obstore
import structlog
from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from hub.errors import Unavailable
from hub.settings import Settings

if TYPE_CHECKING:
    from obstore.store import S3Credential

log = structlog.get_logger()

PIECE_BYTES = 256 * 1024
PART_BYTES = 5 * 2**20  # The smallest that S3 takes.


class Bucket:
    def __init__(self, settings: Settings) -> None:
        assert settings.s3_url and settings.s3_access_key and settings.s3_secret_key
        name, _, prefix = settings.s3_url.removeprefix("s3://").partition("/")
        keys: S3Credential = {
            "access_key_id": settings.s3_access_key,
            "secret_access_key": settings.s3_secret_key.get_secret_value(),
            "token": None,
            "expires_at": None,
        }
        endpoint = settings.s3_endpoint or f"https://s3.{settings.s3_region}.amazonaws.com"
        self._store = S3Store(
            name,
            prefix=prefix or None,
            region=settings.s3_region,
            # Any of these that is left unsaid is read from the server's own AWS_* variables.
            aws_endpoint_url_s3=endpoint,
            virtual_hosted_style_request=False,
            skip_signature=False,
            credential_provider=lambda: keys,
            # Not every S3-compatible server has the call that deletes several objects.
            disable_bulk_delete=True,
            # A download lasts as long as its reader takes, so it is silence that times out.
            client_options={"allow_http": True, "timeout": "1h", "read_timeout": "60s"},
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=20)},
        )

    async def put(self, key: str, path: Path) -> None:
        with _explained():
            await obstore.put_async(
                self._store, key, path, chunk_size=PART_BYTES, max_concurrency=2
            )

    async def try_out(self, key: str) -> None:
        """Writes an object, looks for it and removes it, as the hub's keys must be able to."""
        with _explained():
            await obstore.put_async(self._store, key, b"hub")
            await obstore.head_async(self._store, key)
        await self.remove(key)

    async def read(self, key: str, span: range | None = None) -> AsyncIterator[bytes] | None:
        """None if there is no such object. It returns only once the server has begun to answer."""
        with _explained(), suppress(FileNotFoundError):
            found = await obstore.get_async(
                self._store, key, options={"range": (span.start, span.stop)} if span else {}
            )
            return _pieces(found)
        return None

    async def holds(self, key: str) -> bool:
        with _explained(), suppress(FileNotFoundError):
            return bool(await obstore.head_async(self._store, key))
        return False

    async def is_empty(self) -> bool:
        with _explained():
            return not await anext(aiter(obstore.list(self._store, chunk_size=1)), None)

    async def remove(self, key: str) -> None:
        with _explained(), suppress(FileNotFoundError):
            await obstore.delete_async(self._store, key)


async def _pieces(found: "obstore.GetResult") -> AsyncIterator[bytes]:
    with _explained():
        async for piece in found.stream(PIECE_BYTES):
            yield bytes(piece)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError) as cause:
        log.error("file_storage_failed", cause=str(cause).partition("\n")[0])
        if isinstance(cause, PermissionDeniedError | UnauthenticatedError):
            why = "refused the hub's keys. Check HUB_S3_ACCESS_KEY, HUB_S3_SECRET_KEY and rights."
        elif isinstance(cause, FileNotFoundError):
            why = "has no such bucket. Create it, or correct HUB_S3_URL."
        else:
            why = "is not answering as it should. Try again; the hub's log has the cause."
        raise Unavailable(f"The file storage {why}", code="storage_unavailable") from None
