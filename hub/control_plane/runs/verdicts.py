"""What the admission gate says of an agent's load and budget, whatever the task."""

from dataclasses import dataclass
from typing import Any

from hub.control_plane.runs import budgets
from hub.protocol.tasks import Execution
from hub.protocol.words import AgentRole, Approval

AUTOMATION_OFF = Execution(
    state="paused",
    code="automation_off",
    reason="Automation is off for the organization. An admin can turn it on in Settings.",
)


@dataclass(slots=True)
class Load:
    agent: str
    profile: dict[str, Any] | None
    role: AgentRole
    approval: Approval
    paused: bool
    automation_enabled: bool
    orchestration_enabled: bool
    external_execution_enabled: bool
    runs_per_hour: int
    unattended_runs: int
    org_cap: int
    org_running: int
    agent_cap: int | None
    agent_running: int
    runtimes: int
    online_slots: int | None
    slots_in_use: int
    any_restricted: bool = False


@dataclass(frozen=True, slots=True)
class Admitted:
    """The agent may start a run. The task's circuit breaker is asked next, with these limits."""

    allowance: budgets.Allowance
    runs_per_hour: int
    unattended_runs: int
    free_in_organization: int
    free_for_agent: int


def verdict_on(
    budget: budgets.Budget, load: Load, usage: budgets.Usage, runtime: str | None
) -> Admitted | Execution:
    """`runtime` is what to call the one runtime in question, if there is one."""
    if switched_off := _refusal_by_switches(load):
        return switched_off
    if usage.reaches(budget, budget.pause_percent):
        return _paused(
            "budget_spent",
            f"{load.agent} has spent its monthly budget. "
            "This starts next month, or when an admin raises the budget.",
        )
    if full := _refusal_by_caps(load) or _refusal_by_runtimes(load, runtime):
        return full
    if allowance := budgets.allowance_from(budget, usage):
        free = (load.online_slots or 0) - load.slots_in_use
        return Admitted(
            allowance,
            load.runs_per_hour,
            load.unattended_runs,
            load.org_cap - load.org_running,
            min(free, load.agent_cap - load.agent_running) if load.agent_cap else free,
        )
    return _queued(
        "budget_reserved",
        f"Live runs have reserved the rest of {load.agent}'s budget. This starts when one ends.",
    )


def _refusal_by_switches(load: Load) -> Execution | None:
    turn_on = "An admin can turn it on in Settings."
    if not load.automation_enabled:
        return AUTOMATION_OFF
    if not load.external_execution_enabled:
        return _paused("external_execution_off", f"External execution is off. {turn_on}")
    if load.role == "orchestrator" and not load.orchestration_enabled:
        return _paused("orchestration_off", f"Orchestration is off. {turn_on}")
    if load.approval != "approved":
        return _paused(
            "agent_not_approved",
            f"{load.agent} is not approved. Assign another agent, or ask an admin to approve it.",
        )
    if load.paused:
        return _paused("agent_paused", f"{load.agent} is paused. An admin can resume it.")
    return None


def _refusal_by_caps(load: Load) -> Execution | None:
    if load.org_running >= load.org_cap:
        return _queued(
            "organization_at_cap",
            f"The organization is at its limit of {load.org_cap} runs at once. "
            "This starts when one ends, or when an admin raises the limit.",
        )
    if load.agent_cap is not None and load.agent_running >= load.agent_cap:
        return _queued(
            "agent_at_cap",
            f"{load.agent} is at its limit of {load.agent_cap} at once. "
            "This starts when one of its runs ends.",
        )
    return None


def _refusal_by_runtimes(load: Load, runtime: str | None) -> Execution | None:
    if not load.runtimes:
        if runtime:
            return _queued(
                "pinned_runtime_revoked", "The pinned runtime was revoked. Pin another, or none."
            )
        return _queued(
            "no_runtime", f"{load.agent} has no approved runtime. Add one on the agent's page."
        )
    which = runtime or f"Every runtime of {load.agent}"
    if load.online_slots is None:
        return _queued("runtime_offline", f"{which} is offline. Start it with `hub runtime run`.")
    if load.slots_in_use >= load.online_slots:
        return _queued("runtime_full", f"{which} is busy. This starts when one of its runs ends.")
    return None


def _queued(code: str, reason: str) -> Execution:
    return Execution(state="queued", code=code, reason=reason)


def _paused(code: str, reason: str) -> Execution:
    return Execution(state="paused", code=code, reason=reason)
