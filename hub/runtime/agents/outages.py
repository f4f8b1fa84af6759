"""Tells a provider's refusal, which would meet any task, from a fault of this one."""

import re
from datetime import UTC, datetime

from hub.protocol.words import OutageCause
from hub.runtime.errors import Outage

_STATUS = re.compile(r"(?:status:?|API Error:) (\d{3})\b")
_LIMIT = re.compile(
    r"(usage|rate|spend(ing)?)[ _](limit|cap)|hit your .{0,20}limit|quota|credit balance"
    r"|out of credits|upgrade to Plus",
    re.IGNORECASE,
)
_LOGIN = re.compile(
    r"not logged in|/login|(sign|log) in again|could not be refreshed|authenticat|api[ _]key"
    r"|missing environment variable",
    re.IGNORECASE,
)
_DOWN = re.compile(
    r"overloaded|at capacity|high demand|connect|timed out|error sending request", re.IGNORECASE
)


def outage_in(message: str, status: int | None, resets_at: float | None = None) -> Outage | None:
    """Give it only what a program says of a failed model call, never the agent's own words."""
    if status is None and (named := _STATUS.search(message)):
        status = int(named[1])
    cause = _cause(message, status)
    if cause == "usage_limit" and resets_at:
        seconds = resets_at / 1000 if resets_at > 1e11 else resets_at
        return Outage(cause, message, datetime.fromtimestamp(seconds, UTC))
    return Outage(cause, message) if cause else None


def _cause(message: str, status: int | None) -> OutageCause | None:
    if status in (402, 429) or _LIMIT.search(message):
        return "usage_limit"
    if status in (401, 403) or (status is None and _LOGIN.search(message)):
        return "login_expired"
    if (status == 408 or status >= 500) if status else _DOWN.search(message):
        return "provider_outage"
    return None
