"""What keeps one runtime from a run that its agent could take: its mode, a pause, its owner."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import or_

from hub.protocol.hosts import GUARDED_EXECUTORS, OLDEST_PROTOCOL, PROTOCOL
from hub.protocol.words import OutageCause, RuntimeMode
from hub.store.tables.agents import Runtime

INTERNAL = "internal"
"""The executor of the runtime through which the hub runs an agent itself."""

_CAUSES: dict[OutageCause, str] = {
    "usage_limit": "it reached a usage limit",
    "provider_outage": "its model provider is not answering",
    "login_expired": "its login has expired. Sign in again where it runs",
}

MAY_BE_RESTRICTED = or_(
    Runtime.personal,
    Runtime.outage.is_not(None),
    Runtime.executor.in_([*GUARDED_EXECUTORS, INTERNAL]),
    ~Runtime.protocol.between(OLDEST_PROTOCOL, PROTOCOL),
)
"""Nothing about any other runtime keeps it from a run, so the gate need not read those."""


def is_guarded(runtime: Runtime) -> bool:
    return runtime.executor in GUARDED_EXECUTORS


def mode_of(runtime: Runtime, now: datetime) -> RuntimeMode:
    allowed = runtime.live and (runtime.live_until is None or runtime.live_until > now)
    return "live" if allowed or not is_guarded(runtime) else "smoke"


def is_paused(runtime: Runtime, now: datetime) -> bool:
    until = runtime.paused_until
    return runtime.outage is not None and (until is None or until > now)


def needs_workspace_approval(runtime: Runtime) -> bool:
    listed = runtime.workspace is not None and runtime.workspace == runtime.approved_workspace
    return is_guarded(runtime) and not listed


def pause_sentence(runtime: Runtime) -> str:
    """Follows the runtime's name."""
    assert runtime.outage
    until = runtime.paused_until
    at = f"at {until.astimezone(UTC):%Y-%m-%d %H:%M} UTC, or " if until else ""
    has_a_key = runtime.executor == INTERNAL and runtime.outage == "login_expired"
    cause = "its provider rejected the API key" if has_a_key else _CAUSES[runtime.outage]
    return (
        f"is paused, because {cause}. Its work stays queued, and starts "
        f"{at}as soon as its provider answers a probe."
    )


def incompatibility(runtime: Runtime) -> str | None:
    """Follows the runtime's name."""
    if runtime.protocol is None or OLDEST_PROTOCOL <= runtime.protocol <= PROTOCOL:
        return None
    age = "new" if runtime.protocol > PROTOCOL else "old"
    return (
        f"is version {runtime.version}, which is too {age} for this hub. On its host, run "
        "`hub runtime update`, which installs the version that this hub serves."
    )


@dataclass(frozen=True, slots=True)
class Host:
    """A runtime as it stands at one moment."""

    runtime: Runtime
    now: datetime

    def refusal(
        self, owner_id: str | None, *, smoke: bool = False, asks_a_model: bool = True
    ) -> tuple[str, str] | None:
        """A code, and a sentence that follows the runtime's name. Lasting causes come first."""
        runtime = self.runtime
        if runtime.personal and not smoke and owner_id != runtime.created_by:
            return "runtime_personal", (
                "is personal, and takes only runs that its owner starts. Its owner can dispatch "
                "this task, or share the runtime."
            )
        if remedy := incompatibility(runtime):
            return "runtime_incompatible", remedy
        if needs_workspace_approval(runtime):
            return "workspace_not_approved", (
                "has a workspace that is not approved. An admin can approve it under Agents."
            )
        if not smoke and mode_of(runtime, self.now) == "smoke":
            first = "" if runtime.smoke_passed_at else "start a smoke run and then "
            return "runtime_in_smoke_mode", (
                f"is in smoke mode. An admin can {first}allow live work, under Agents."
            )
        if asks_a_model and is_paused(runtime, self.now):
            return "runtime_paused", pause_sentence(runtime)
        return None
