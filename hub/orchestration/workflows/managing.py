"""Reading and changing workflows. Everyone may read them; only admins change them."""

from typing import Any

from sqlalchemy import bindparam, delete, func, select

from hub.control_plane.access import missing, require_admin
from hub.control_plane.actors import Actor
from hub.control_plane.events import record
from hub.control_plane.paging import Listing
from hub.errors import Conflict, Invalid
from hub.orchestration.workflows import schedules, triggers, versions
from hub.orchestration.workflows.plans import Plan, plan_of, unknown
from hub.orchestration.workflows.values import as_source, read_json
from hub.protocol.base import Page, PageQuery
from hub.protocol.workflows import (
    SaveWorkflow,
    TriggerView,
    VersionView,
    WorkflowChange,
    WorkflowView,
)
from hub.store.statements import sql
from hub.store.tables.people import Organization
from hub.store.tables.workflows import Workflow, WorkflowRun, WorkflowSchedule, WorkflowVersion
from hub.store.transaction import Db, Tx

MAX_WORKFLOWS = 200
# These are pages under /automations.
RESERVED_NAMES = ("new", "runs")

_OF_ORG = Workflow.org_id == bindparam("org_id")
_BY_NAME = sql(select(Workflow).where(_OF_ORG, Workflow.name == bindparam("name")))
_COUNT = sql(select(func.count()).where(_OF_ORG))
_WORKFLOWS: Listing[Any] = Listing(
    select(Workflow, WorkflowVersion).where(_OF_ORG, WorkflowVersion.id == Workflow.version_id),
    Workflow.id,
)
_ITS_VERSIONS = select(WorkflowVersion).where(WorkflowVersion.workflow_id == bindparam("workflow"))
_VERSIONS: Listing[WorkflowVersion] = Listing(_ITS_VERSIONS, WorkflowVersion.id, newest_first=True)
_DELETE_RUNS = sql(delete(WorkflowRun).where(WorkflowRun.workflow_id == bindparam("workflow")))
_NUMBERED = sql(_ITS_VERSIONS.where(WorkflowVersion.number == bindparam("number")))


def find_workflow(db: Db, actor: Actor, name_or_id: str) -> Workflow:
    found = db.first(_BY_NAME, org_id=actor.org_id, name=name_or_id) or db.find(
        Workflow, name_or_id
    )
    if found is None or found.org_id != actor.org_id:
        raise missing("workflow")
    return found


def current_plan(db: Db, workflow: Workflow) -> Plan:
    return plan_of(db.get(WorkflowVersion, workflow.version_id).source)


def editable_workflow(tx: Tx, actor: Actor, name_or_id: str) -> Workflow:
    require_admin(actor)
    tx.lock(Organization, actor.org_id)
    return tx.lock(Workflow, find_workflow(tx, actor, name_or_id).id)


def list_workflows(db: Db, actor: Actor, query: PageQuery) -> Page[WorkflowView]:
    times = db.all(schedules.OF_ORG, org_id=actor.org_id)
    return _WORKFLOWS.page(db, query, lambda row: _view(row[0], row[1], times), org_id=actor.org_id)


def get_workflow(db: Db, actor: Actor, name_or_id: str) -> WorkflowView:
    workflow = find_workflow(db, actor, name_or_id)
    times = db.all(schedules.OF_ORG, org_id=actor.org_id)
    return _view(workflow, db.get(WorkflowVersion, workflow.version_id), times)


def _view(
    workflow: Workflow, version: WorkflowVersion, times: list[WorkflowSchedule]
) -> WorkflowView:
    file, problem = read_json(version.source), None
    try:
        plan_of(version.source)
    except Invalid as error:
        problem = error.detail
    default = versions.pack().get(workflow.name)
    due = {row.trigger_id: row.due_at for row in times if row.workflow_id == workflow.id}
    return WorkflowView(
        id=workflow.id,
        name=workflow.name,
        title=file["title"],
        description=file.get("description", ""),
        active=workflow.active,
        version=workflow.version,
        note=version.note,
        owner_id=workflow.owner_id,
        in_pack=default is not None,
        edited=default is not None and file != read_json(workflow.default_source or default),
        newer_default=default not in (None, workflow.default_source),
        has_webhook_secret=workflow.sealed_webhook_secret is not None,
        problem=problem,
        triggers=[
            TriggerView(
                id=each["id"],
                type=each["type"],
                on=each["id"] not in workflow.triggers_off,
                settings=each,
                next_at=due.get(each["id"]),
                path=f"/api/v1/hooks/{workflow.id}/{each['id']}"
                if each["type"] == "webhook"
                else None,
            )
            for each in file["triggers"]
        ],
        file=file,
    )


def save_workflow(tx: Tx, actor: Actor, name: str | None, save: SaveWorkflow) -> WorkflowView:
    """Creates the workflow, or adds a version. With no `name`, the file's own is used."""
    require_admin(actor)
    source = as_source({key: value for key, value in save.file.items() if key != "$schema"})
    own_name = plan_of(source).file.name
    if name not in (None, own_name):
        raise Invalid(f"This is {name}. To rename it, save a new workflow.", field="name")
    if own_name in RESERVED_NAMES:
        raise Invalid(f"A workflow can't be called {own_name}.", field="name")
    tx.lock(Organization, actor.org_id)
    workflow = tx.first(_BY_NAME, org_id=actor.org_id, name=own_name)
    if save.version not in (None, workflow.version if workflow else 0):
        what = "has changed since you read it" if save.version else "exists already"
        raise Conflict(f"{own_name} {what}. Look at it, then save again.", code="workflow_changed")
    if workflow is None and tx.one(_COUNT, org_id=actor.org_id) >= MAX_WORKFLOWS:
        raise Conflict(f"An organization may have at most {MAX_WORKFLOWS} workflows.")
    _save(tx, actor, own_name, workflow, source, save.note)
    return get_workflow(tx, actor, own_name)


def _save(
    tx: Tx, actor: Actor, name: str, workflow: Workflow | None, source: str, note: str
) -> None:
    """A file that is unchanged makes no version."""
    file, default = read_json(source), versions.pack().get(name)
    if workflow and default and file == read_json(default) and workflow.default_source != default:
        tx.update(workflow, default_source=default)
    if workflow and read_json(tx.get(WorkflowVersion, workflow.version_id).source) == file:
        return
    off = [each for each in plan_of(source).triggers if workflow and each in workflow.triggers_off]
    owner_id = (workflow.owner_id if workflow else None) or actor.person_id
    workflow = versions.add_version(
        tx, actor, name, workflow, source, note, owner_id=owner_id, triggers_off=off
    )
    versions.publish(tx, actor.org_id)
    record(tx, actor, "workflow.saved", name=name, version=workflow.version, note=note)


def change_workflow(tx: Tx, actor: Actor, name: str, change: WorkflowChange) -> WorkflowView:
    workflow = editable_workflow(tx, actor, name)
    if change.variables:
        _set_variables(tx, actor, workflow, change.variables)
    switches: dict[str, Any] = {}
    if change.active not in (None, workflow.active):
        switches["active"] = change.active
    if change.triggers:
        known = current_plan(tx, workflow).triggers
        for each in change.triggers.keys() - known.keys():
            raise unknown("trigger", each, known)
        on = {each: each not in workflow.triggers_off for each in known} | change.triggers
        if (off := [each for each in known if not on[each]]) != workflow.triggers_off:
            switches["triggers_off"] = off
    if switches:
        tx.update(workflow, **switches)
        if not workflow.active:
            triggers.cancel_runs(tx, workflow, f"{actor.name} switched the workflow off.")
        versions.publish(tx, actor.org_id)
        record(tx, actor, "workflow.switched", name=workflow.name, **switches)
    return get_workflow(tx, actor, workflow.name)


def kind_of(value: Any) -> str:
    kinds = {bool: "true or false", int: "a number", float: "a number", str: "text", list: "a list"}
    return kinds.get(type(value), "an object" if isinstance(value, dict) else "null")


def _set_variables(tx: Tx, actor: Actor, workflow: Workflow, values: dict[str, Any]) -> None:
    file = read_json(tx.get(WorkflowVersion, workflow.version_id).source)
    variables = file.get("variables", {})
    for name, value in values.items():
        if name not in variables:
            raise unknown("variable", name, variables)
        before = variables[name]["value"]
        if before is not None and kind_of(value) != kind_of(before):
            raise Invalid(f"{name} must be {kind_of(before)}.", field=f"variables.{name}")
        # CEL does no arithmetic between whole numbers and decimals, so a decimal stays one.
        is_decimal = isinstance(before, float) and abs(value) < 2**53
        variables[name]["value"] = float(value) if is_decimal else value
    _save(tx, actor, workflow.name, workflow, as_source(file), f"Changed {', '.join(values)}")


def reset_workflow(tx: Tx, actor: Actor, name: str) -> WorkflowView:
    workflow = editable_workflow(tx, actor, name)
    if workflow.name not in versions.pack():
        raise Conflict(f"{workflow.name} is not one of the pack, so it has no default.")
    _save(tx, actor, workflow.name, workflow, versions.pack()[workflow.name], "Reset to default")
    return get_workflow(tx, actor, workflow.name)


def delete_workflow(tx: Tx, actor: Actor, name: str) -> None:
    workflow = editable_workflow(tx, actor, name)
    if workflow.name in versions.pack():
        raise Conflict(f"{workflow.name} is one of the pack. Switch it off instead.")
    tx.run(_DELETE_RUNS, workflow=workflow.id)
    tx.delete(workflow)
    versions.publish(tx, actor.org_id)
    record(tx, actor, "workflow.deleted", name=workflow.name)


def list_versions(db: Db, actor: Actor, name: str, query: PageQuery) -> Page[VersionView]:
    workflow = find_workflow(db, actor, name)
    return _VERSIONS.page(db, query, VersionView.model_validate, workflow=workflow.id)


def get_version(db: Db, actor: Actor, name: str, number: int) -> VersionView:
    version = db.first(_NUMBERED, workflow=find_workflow(db, actor, name).id, number=number)
    if version is None:
        raise missing("version")
    return VersionView.model_validate(version)
