"""Creating and editing tasks."""

from typing import Any

from hub.control_plane import access, registry
from hub.control_plane.actors import Actor, as_actor
from hub.control_plane.events import before_and_after, record
from hub.control_plane.runs import endings, queue
from hub.control_plane.runs.leases import live_lease
from hub.control_plane.runs.questions import put_to_a_person
from hub.control_plane.runs.signals import announce_unblocked
from hub.control_plane.tasks import relations
from hub.control_plane.tasks.mentions import note_mentions
from hub.control_plane.tasks.moves import move_task
from hub.control_plane.tasks.status import index_columns, write_fields
from hub.errors import Conflict, Invalid
from hub.protocol.tasks import AUTOMATIC, NewTask, TaskChange
from hub.protocol.transfer import IMPORTED
from hub.store.tables.agents import Runtime
from hub.store.tables.people import Person
from hub.store.tables.tasks import Task
from hub.store.transaction import Tx

INSTRUCTION_FIELDS = frozenset(
    {"title", "description", "agent_instructions", "review_instructions", "required_evidence"}
)
_RELATION_FIELDS = frozenset({"parent_id", "blocked_by"})


def create_task(
    tx: Tx,
    actor: Actor,
    new: NewTask,
    origin: str | None = None,
    *,
    requirements: dict[str, Any] | None = None,
) -> Task:
    has_relations = bool(new.parent_id or new.blocked_by)
    if has_relations:
        relations.lock_relations(tx, actor.org_id)
    project = access.project_to_add_to(tx, actor, new.project_id)
    fields = new.model_dump()
    if new.agent_id and new.agent_id.lower() == AUTOMATIC:
        fields |= {"agent_id": None, "automatic": True}
    _check_references(tx, actor, project.id, fields, fields["agent_id"])
    tx.update(project, last_task_number=project.last_task_number + 1)
    # Automation is never accountable: what it creates answers to the parent's person.
    parent = tx.get(Task, fields["parent_id"]) if new.parent_id else None
    creator_id = actor.person_id or (parent.accountable_id if parent else project.created_by)
    fields |= {"project_id": project.id, "accountable_id": new.accountable_id or creator_id}
    task = tx.insert(
        Task,
        **fields,
        **index_columns(fields),
        org_id=actor.org_id,
        number=project.last_task_number,
        key=f"{project.key}-{project.last_task_number}",
        created_by=creator_id,
        started_by=actor.person_id or (parent and parent.started_by),
        origin=origin,
        requirements=requirements,
        updated_at=tx.now,
    )
    if has_relations:
        relations.save_relations(tx, task)
    record(tx, actor, "task.created", task, origin=origin)
    if task.status == "in_progress":
        queue.start_work(tx, actor, task, "assignment")
    if origin != IMPORTED:  # Its mentions were written elsewhere, and call nobody here.
        note_mentions(tx, actor, task, None)
    return task


def change_task(tx: Tx, actor: Actor, task_id: str, change: TaskChange) -> Task:
    if change.model_fields_set & _RELATION_FIELDS:
        relations.lock_relations(tx, actor.org_id)
    task = access.editable_task(tx, actor, task_id)
    changes = change.differences(task)
    changes.pop("version", None)
    _read_agent_field(task, change, changes)
    if change.version is not None:
        _refuse_conflicts(task, changes, change.version)
    if (
        "project_id" in changes
        and access.visible_project(tx, actor, changes.pop("project_id")).id != task.project_id
    ):
        raise Invalid(
            f"{task.key} can't move to another project, whose people, sources and channels differ. "
            "Create a task there instead.",
            field="project_id",
        )
    status = changes.pop("status", task.status)
    if "agent_id" in changes and task.runtime_id and "runtime_id" not in changes:
        changes["runtime_id"] = None  # The pin was to one of the old agent's runtimes.
    _check_references(
        tx, actor, task.project_id, changes, changes.get("agent_id", task.agent_id), task
    )

    history = before_and_after(task, changes)
    if changes:
        _apply(tx, actor, task, changes)
    move_task(tx, actor, task, status)
    if changes:
        # Recorded last, so that whatever reacts to an assignment sees the new column too.
        record(tx, actor, "task.updated", task, changes=history)
    if "description" in changes:
        note_mentions(tx, actor, task, None, history["description"]["from"])
    return task


def _read_agent_field(task: Task, change: TaskChange, changes: dict[str, Any]) -> None:
    """Automatic is a choice in the agent field, and any other choice ends it."""
    if change.agent_id and change.agent_id.lower() == AUTOMATIC:
        del changes["agent_id"]
        if not task.automatic:
            changes |= {"agent_id": None, "automatic": True}
    elif task.automatic and ("agent_id" in change.model_fields_set or change.runtime_id):
        changes["automatic"] = False
        if "agent_id" in change.model_fields_set and change.agent_id is None:
            changes["agent_id"] = None


def _refuse_conflicts(task: Task, changes: dict[str, Any], version: int) -> None:
    clashing = [name for name in changes if task.field_versions.get(name, 1) > version]
    if clashing or version > task.version:
        conflict = Conflict(
            f"{task.key} has changed since you read it: {', '.join(clashing) or 'version'}. "
            "Look at the current value, then save again.",
            code="edit_conflict",
        )
        conflict.problems = [(name, "Changed since you read it") for name in clashing]
        raise conflict


def _check_references(
    tx: Tx,
    actor: Actor,
    project_id: str,
    fields: dict[str, Any],
    agent_id: str | None,
    task: Task | None = None,
) -> None:
    """Refuses ids that the actor may not use, and turns task keys in `fields` into ids."""
    if person_id := fields.get("accountable_id"):
        person = access.owned(tx, actor, Person, person_id, "accountable_id")
        accountable = as_actor(person)
        if not (
            person.active
            and accountable.may_write
            and access.may_see_project(tx, accountable, project_id)
        ):
            raise Invalid(f"{person.name} can't work in this project.", field="accountable_id")
    if fields.get("agent_id"):
        registry.approved_as(tx, actor, "executor", fields["agent_id"], "agent_id")
    if orchestrator_id := fields.get("orchestrator_id"):
        registry.approved_as(tx, actor, "orchestrator", orchestrator_id, "orchestrator_id")
    if runtime_id := fields.get("runtime_id"):
        runtime = registry.approved(tx, actor, Runtime, runtime_id, "runtime_id")
        if runtime.agent_id != agent_id:
            raise Invalid(
                f"{runtime.name} is not a runtime of the task's agent.", field="runtime_id"
            )
    if parent_id := fields.get("parent_id"):
        fields["parent_id"] = relations.checked_parent(tx, actor, project_id, parent_id).id
    if blocker_ids := fields.get("blocked_by"):
        kept = task.blocked_by if task else []
        fields["blocked_by"] = relations.checked_blockers(tx, actor, blocker_ids, kept)


def _apply(tx: Tx, actor: Actor, task: Task, changes: dict[str, Any]) -> None:
    instructions_version = task.instructions_version + bool(changes.keys() & INSTRUCTION_FIELDS)
    write_fields(tx, task, changes, instructions_version=instructions_version)
    if changes.keys() & _RELATION_FIELDS:
        relations.save_relations(tx, task)
    if "orchestrator_id" in changes and task.question_id and task.waiting_on == "orchestrator":
        put_to_a_person(tx, actor, task)
    if "priority" in changes:
        queue.rerank(tx, task)
    if "agent_id" in changes:
        endings.abandon_work(tx, actor, task, "reassigned")
        tx.update(task, halt=None)
    elif changes.get("runtime_id"):
        if run := queue.queued_work(tx, task):
            tx.update(run, runtime_id=None, routed_since=None)
        lease = live_lease(tx, task)
        if lease and lease.agent_id == task.agent_id and lease.runtime_id != task.runtime_id:
            endings.interrupt(tx, actor, task, lease, "reassigned")
            queue.offer_again(tx, actor, task, lease, 1)
    announce_unblocked(tx)
