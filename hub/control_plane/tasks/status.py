"""The one place that writes a task's fields and status. Callers hold the task's lock."""

from typing import Any

from hub.control_plane.actors import Actor
from hub.control_plane.events import record
from hub.control_plane.runs.signals import announce_unblocked
from hub.protocol.words import Status
from hub.store.label_keys import label_keys
from hub.store.tables.tasks import Task
from hub.store.transaction import Tx
from hub.store.words import words_to_store


def index_columns(fields: dict[str, Any]) -> dict[str, str | None]:
    """To write along with a task's fields, for search and filters to read."""
    searched = fields.keys() & {"title", "description"}
    columns = {f"{name}_words": words_to_store(fields[name]) for name in sorted(searched)}
    if "labels" in fields:
        columns["label_keys"] = label_keys(fields["labels"])
    return columns


def write_fields(tx: Tx, task: Task, fields: dict[str, Any], **bookkeeping: Any) -> None:
    """Stamps each field that people can edit with a new version, so that conflicts show."""
    version = task.version + 1
    tx.update(
        task,
        **fields,
        **index_columns(fields),
        **bookkeeping,
        version=version,
        field_versions=task.field_versions | dict.fromkeys(fields, version),
        updated_at=tx.now,
    )


def set_status(tx: Tx, actor: Actor, task: Task, status: Status, **bookkeeping: Any) -> None:
    """Applies no rule: a move that someone asks for goes through `moves.move_task`."""
    previous = task.status
    if status == previous:
        write_fields(tx, task, {}, **bookkeeping)
        return
    bookkeeping |= {"moved_at": tx.now, "archived_at": None}
    if actor.kind == "person":
        bookkeeping["unattended_runs"] = 0
        if task.breaker:
            bookkeeping |= {"breaker": None, "breaker_reset_at": tx.now}
    write_fields(tx, task, {"status": status}, **bookkeeping)
    announce_unblocked(tx)
    # A submission has an event of its own, which is the one that asks for the review.
    why = {"submitted": True} if "submission_id" in bookkeeping else {}
    record(tx, actor, "task.moved", task, previous=previous, status=status, **why)
