"""Bounds every call to a connector, so that its faults stay its own."""

import asyncio
import traceback
from collections.abc import Awaitable
from typing import TypeVar

import structlog

from hub.connectors.errors import ConnectorError, ServiceDown
from hub.errors import Explained, explaining_a_full_disk

log = structlog.get_logger()
T = TypeVar("T")


class Unresponsive(ServiceDown):
    """No answer in time. A request that reads many items stops asking this service."""


async def guarded(call: Awaitable[T], seconds: float) -> T:
    """Bounds a connector's call, and turns a fault in it into the failure of one item."""
    try:
        async with asyncio.timeout(seconds):
            with explaining_a_full_disk():
                return await call
    except Explained:
        raise
    except TimeoutError:
        raise Unresponsive(f"The service did not answer within {seconds:g} seconds.") from None
    except Exception as error:
        # Without its message, in which a client library may quote a header or a signed address.
        where = "".join(traceback.format_tb(error.__traceback__))
        log.error("connector_failed", error=type(error).__name__, where=where)
        raise ConnectorError(
            f"hub could not make sense of the service's answer ({type(error).__name__})."
        ) from None
