"""Saving a new version, and giving every organization the pack."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import select

from hub.control_plane.actors import Actor, system
from hub.control_plane.events import record
from hub.errors import Invalid
from hub.orchestration.workflows import catalog, deadlines, schedules
from hub.orchestration.workflows.plans import plan_of
from hub.orchestration.workflows.values import as_source, read_json
from hub.store.schema import new_id
from hub.store.statements import sql
from hub.store.tables.people import Organization
from hub.store.tables.workflows import Workflow, WorkflowVersion
from hub.store.transaction import Tx

_ORGANIZATIONS = sql(select(Organization.id).order_by(Organization.id))


@cache
def pack() -> dict[str, str]:
    files = sorted((Path(__file__).parent / "pack").glob("*.json"))
    return {file.stem: as_source(read_json(file.read_text("utf-8"))) for file in files}


def add_version(
    tx: Tx,
    actor: Actor,
    name: str,
    workflow: Workflow | None,
    source: str,
    note: str,
    **fields: Any,
) -> Workflow:
    """The caller holds the organization's lock, and calls `publish` afterwards."""
    fields |= {"version": workflow.version + 1 if workflow else 1, "version_id": new_id()}
    if workflow:
        tx.update(workflow, **fields)
    else:
        workflow = tx.insert(Workflow, org_id=actor.org_id, name=name, **fields)
    tx.insert(
        WorkflowVersion,
        id=workflow.version_id,
        org_id=actor.org_id,
        workflow_id=workflow.id,
        number=workflow.version,
        author_name=actor.name,
        note=note,
        source=source,
    )
    return workflow


def publish(tx: Tx, org_id: str) -> None:
    catalog.mark_changed(tx, org_id)
    schedules.align(tx, org_id)
    deadlines.follow_workflows(tx, org_id)


def install_pack(tx: Tx, org_id: str, defaults: Mapping[str, str]) -> None:
    """Adds what is missing and upgrades what the organization has not rewritten."""
    tx.lock(Organization, org_id)
    actor = system(org_id)
    have = {row[0].name: row for row in tx.all(catalog.WITH_SOURCES, org_id=org_id)}
    changed = False
    for name, default in defaults.items():
        if name not in have:
            add_version(tx, actor, name, None, default, "Installed", default_source=default)
            changed = True
            continue
        workflow, source = have[name]
        if workflow.default_source not in (None, default) and (
            upgraded := _upgraded(source, workflow.default_source, default)
        ):
            add_version(tx, actor, name, workflow, upgraded, "Upgraded", default_source=default)
            record(tx, actor, "workflow.upgraded", name=name, version=workflow.version)
            changed = True
    if changed:
        publish(tx, org_id)


def install_everywhere(tx: Tx) -> None:
    for org_id in tx.all(_ORGANIZATIONS):
        install_pack(tx, org_id, pack())


def _upgraded(source: str, old_default: Any, new_default: str) -> str | None:
    """The new default with the organization's own values, if values are all that it changed."""
    own, old, new = read_json(source), read_json(old_default), read_json(new_default)
    for name, variable in old.get("variables", {}).items():
        value = own.get("variables", {}).get(name, variable)["value"]
        if value != variable["value"]:
            if name not in new.get("variables", {}):
                return None
            variable["value"] = new["variables"][name]["value"] = value
    if own != old:
        return None
    try:
        plan_of(as_source(new))
    except Invalid:
        return None
    return as_source(new)
