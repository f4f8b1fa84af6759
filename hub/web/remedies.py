"""Where a person goes to end each kind of wait. The reason itself says what to do there."""

from typing import NamedTuple

from hub.control_plane.actors import Actor
from hub.store.tables.tasks import Task


class Remedy(NamedTuple):
    text: str
    address: str
    for_admins: bool = False


_AGENT = Remedy("Open the agent", "/agents/{agent}")
_SETTINGS = Remedy("Open settings", "/settings", for_admins=True)
_ROUTING = Remedy("See who is refused", "/tasks/{key}/route")
_BY_REMEDY = {
    _AGENT: "no_runtime runtime_offline runtime_full pinned_runtime_revoked agent_paused "
    "agent_not_approved agent_at_cap budget_spent budget_reserved expired over_allowance "
    "runtime_in_smoke_mode workspace_not_approved runtime_paused runtime_personal "
    "runtime_incompatible",
    _SETTINGS: "automation_off external_execution_off orchestration_off",
    _ROUTING: "no_candidate specialty_missing tool_missing model_family_differs quality_too_low "
    "cost_too_high latency_too_high out_of_scope may_only_reply mode_missing risk_too_high",
    Remedy("Raise the limit", "/settings/governance", for_admins=True): "organization_at_cap",
    Remedy("See the blockers", "#blockers"): "blocked",
    Remedy("See the subtasks", "#subtasks"): "open_subtasks",
    Remedy("Open the parent", "/tasks/{parent}"): "parent_not_started",
    Remedy("Read the thread", "#activity"): "failed breaker_hourly breaker_unattended",
}
_BY_CODE = {code: remedy for remedy, codes in _BY_REMEDY.items() for code in codes.split()}


def remedy_for(code: str | None, task: Task, actor: Actor) -> Remedy | None:
    remedy = _BY_CODE.get(code or "")
    if remedy is None or (remedy.for_admins and not actor.is_admin):
        return None
    if "{agent}" in remedy.address and task.agent_id is None:
        remedy = _ROUTING
    address = remedy.address.format(agent=task.agent_id, key=task.key, parent=task.parent_id)
    return remedy._replace(address=address)
