"""The queue of runs. A task has at most one queued run of each kind for an agent.

Everything here expects the task to be locked.
"""

from typing import Any

from sqlalchemy import bindparam, delete, select, update

from hub.control_plane.actors import Actor
from hub.control_plane.events import record
from hub.control_plane.runs.passages import (
    Passages,
    is_mention_in,
    passage,
    passages_of,
    still_asked,
    text_of,
)
from hub.control_plane.runs.signals import announce_work
from hub.errors import Conflict, TooLarge
from hub.protocol.base import MAX_MARKDOWN_CHARS
from hub.protocol.words import Priority, RunKind, Trigger
from hub.store.statements import sql
from hub.store.tables.agents import Runtime
from hub.store.tables.runs import Lease, QueuedRun
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

MAX_REQUEST_CHARS = 5 * MAX_MARKDOWN_CHARS
_RANKS: dict[Priority, int] = {"urgent": 0, "high": 1, "medium": 2, "low": 3}
_BEHIND_ALL = 4

_OF_TASK = QueuedRun.task_id == bindparam("task")
_QUEUED = sql(select(QueuedRun).where(_OF_TASK))
_DROP_KIND = sql(delete(QueuedRun).where(_OF_TASK, QueuedRun.kind == bindparam("of_kind")))
_DROP_ESCALATIONS = sql(
    delete(QueuedRun).where(_OF_TASK, QueuedRun.kind == "reply", QueuedRun.trigger == "escalation")
)
_DROP_ALL = sql(delete(QueuedRun).where(_OF_TASK))
_RERANK = sql(update(QueuedRun).where(_OF_TASK).values(rank=bindparam("new_rank")))


def queued_runs(db: Db, task: Task) -> list[QueuedRun]:
    return db.all(_QUEUED, task=task.id)


def queued_work(db: Db, task: Task) -> QueuedRun | None:
    return next((run for run in queued_runs(db, task) if run.kind == "work"), None)


def rank_of(task: Task) -> int:
    return _RANKS[task.priority]


def start_work(tx: Tx, actor: Actor, task: Task, trigger: Trigger, request: str = "") -> None:
    """Queues the task's agent, unless it has none, is already on it or awaits an answer."""
    if not (task.agent_id or task.automatic) or task.question_id:
        return
    if task.lease_id and tx.get(Lease, task.lease_id).run_kind == "work":
        return
    if task.halt:
        tx.update(task, halt=None)
    if trigger == "assignment":
        note_starter(tx, actor, task)
    if task.automatic and task.agent_id and trigger == "assignment" and not queued_work(tx, task):
        # A fresh start gets a fresh choice. A revision or an answer goes back to the same agent.
        tx.update(task, agent_id=None)
    _enqueue(
        tx, actor, task, task.agent_id, "work", trigger, started_by=actor.person_id, request=request
    )


def note_starter(tx: Tx, actor: Actor, task: Task) -> None:
    """A revision or an answer leaves it alone, so the work stays on its owner's runtime."""
    if actor.person_id not in (None, task.started_by):
        tx.update(task, started_by=actor.person_id)


def queue_for_dispatch(tx: Tx, actor: Actor, task: Task, chosen_id: str | None) -> QueuedRun:
    agent_id = chosen_id or (None if task.automatic else task.agent_id)
    run = _enqueue(tx, actor, task, agent_id, "work", "assignment", started_by=actor.person_id)
    tx.update(task, halt=None, agent_id=run.agent_id)
    return run


def queue_reply(
    tx: Tx,
    actor: Actor,
    task: Task,
    agent_id: str,
    trigger: Trigger,
    request: str,
    *,
    from_chat: bool = False,
    comment_id: str | None = None,
) -> None:
    """Asks an agent to answer in the thread. Requests that wait together become one run."""
    _enqueue(
        tx,
        actor,
        task,
        agent_id,
        "reply",
        trigger,
        started_by=actor.person_id,
        request=request,
        from_chat=from_chat,
        passages=passage(request, comment_id, actor.person_id if trigger == "mention" else None),
    )


def withdraw_deleted_mentions(tx: Tx, task: Task) -> None:
    """A reply that nobody asks for any more is dropped."""
    for run in queued_runs(tx, task):
        if run.passages:
            _keep_only(tx, run, still_asked(tx, run.passages))


def withdraw_mention(tx: Tx, task: Task, agent_id: str, comment_id: str | None) -> None:
    """For one that was edited out of that comment, or with none out of the description."""
    for run in queued_runs(tx, task):
        if run.passages and run.agent_id == agent_id:
            _keep_only(tx, run, [e for e in run.passages if not is_mention_in(e, comment_id)])


def _keep_only(tx: Tx, run: QueuedRun, left: Passages) -> None:
    if not left:
        tx.delete(run)
    elif left != run.passages:
        tx.update(run, passages=left, request=text_of(left))


def as_absorbed(reply: QueuedRun) -> dict[str, Any]:
    kept = {name: getattr(reply, name) for name in ("id", "trigger", "started_by", "from_chat")}
    return kept | {"passages": passages_of(reply), "request": reply.request}


def ask_again(tx: Tx, actor: Actor, task: Task, lease: Lease) -> None:
    """Queues the reply that an ended lease's work had absorbed, in its old place."""
    reply = lease.absorbed
    if reply and (passages := still_asked(tx, reply["passages"])):
        _enqueue(
            tx,
            actor,
            task,
            lease.agent_id,
            "reply",
            reply["trigger"],
            started_by=reply["started_by"],
            request=text_of(passages),
            from_chat=reply["from_chat"],
            passages=passages,
            run_id=reply["id"],
        )


def queue_review(tx: Tx, actor: Actor, task: Task, agent_id: str) -> None:
    """For a task In review. Leaving that column by any route drops the run, or ends its lease."""
    _enqueue(tx, actor, task, agent_id, "review", "workflow", started_by=None)


def queue_roll_up(tx: Tx, actor: Actor, task: Task, runtime: Runtime, summary: str) -> None:
    """For a parent with no other work queued. Only that runtime is known to have the branches."""
    _enqueue(
        tx,
        actor,
        task,
        runtime.agent_id,
        "work",
        "roll_up",
        started_by=None,
        request=summary,
        runtime_id=runtime.id,
    )


def queue_smoke_run(tx: Tx, actor: Actor, task: Task, runtime: Runtime, request: str) -> None:
    _enqueue(
        tx,
        actor,
        task,
        runtime.agent_id,
        "reply",
        "smoke",
        started_by=None,
        request=request,
        runtime_id=runtime.id,
    )


def stop_waiting(tx: Tx, task: Task) -> None:
    """Closes an open question or escalation, with any run that was queued to answer it."""
    if task.waiting_on:
        tx.update(task, waiting_on=None, waiting_reason=None, question_id=None)
        drop_escalations(tx, task)


def drop_escalations(tx: Tx, task: Task) -> None:
    tx.run(_DROP_ESCALATIONS, task=task.id)


def pinned_runtime(task: Task, agent_id: str) -> str | None:
    """A pin binds only the task's own agent; one that was mentioned replies from anywhere."""
    return task.runtime_id if agent_id == task.agent_id else None


def offer_again(tx: Tx, actor: Actor, task: Task, lease: Lease, attempt: int) -> QueuedRun | None:
    """Queues an ended lease's run again, in its old place."""
    request, passages = lease.request, None
    if lease.run_kind == "reply":
        passages = still_asked(tx, passages_of(lease))
        if not passages:
            return None
        request = text_of(passages)
    elif lease.absorbed:  # That reply is in the queue again by itself.
        request = request.removesuffix(lease.absorbed["request"]).rstrip("\n")
    is_gone = lease.run_kind == "work" and lease.outcome in ("expired", "released")
    return _enqueue(
        tx,
        actor,
        task,
        lease.agent_id,
        lease.run_kind,
        lease.trigger,
        started_by=lease.started_by,
        request=request,
        passages=passages,
        passed_over=[lease.runtime_id] if is_gone else None,
        from_chat=lease.from_chat,
        attempt=attempt,
        run_id=lease.run_id,
        runtime_id=lease.runtime_id if lease.trigger in ("roll_up", "smoke") else None,
    )


def put_last(tx: Tx, run: QueuedRun) -> None:
    tx.update(run, rank=_BEHIND_ALL)


def drop_queued(tx: Tx, task: Task, kind: RunKind) -> None:
    tx.run_later(_DROP_KIND, task=task.id, of_kind=kind)


def drop_queued_runs(tx: Tx, task: Task) -> bool:
    return tx.run(_DROP_ALL, task=task.id) > 0


def rerank(tx: Tx, task: Task) -> None:
    tx.run(_RERANK, task=task.id, new_rank=rank_of(task))


def join_requests(*requests: str) -> str:
    return "\n\n".join(filter(None, requests))


def _enqueue(
    tx: Tx,
    actor: Actor,
    task: Task,
    agent_id: str | None,
    kind: RunKind,
    trigger: Trigger,
    *,
    started_by: str | None,
    request: str = "",
    from_chat: bool = False,
    attempt: int = 1,
    run_id: str | None = None,
    passages: Passages | None = None,
    passed_over: list[str] | None = None,
    runtime_id: str | None = None,
) -> QueuedRun:
    if task.deleted_at:
        raise Conflict(f"{task.key} was deleted, so nothing runs on it.", code="task_deleted")
    for run in queued_runs(tx, task):
        if run.kind == kind and (kind == "work" or run.agent_id == agent_id):
            waiting = sum(len(each["text"]) for each in passages_of(run))
            if run_id is None and waiting + len(request) > MAX_REQUEST_CHARS:
                raise TooLarge("Too much is already waiting for this agent. Let it answer first.")
            if kind == "reply" and trigger == "mention" and run.trigger == "escalation":
                # An escalation is dropped once someone settles it, and a mention must not be.
                tx.update(run, trigger=trigger)
            _add_to(tx, run, request, passages, started_by, from_chat)
            return run
    run = tx.insert(
        QueuedRun,
        id=run_id,
        org_id=task.org_id,
        task_id=task.id,
        agent_id=agent_id,
        runtime_id=runtime_id,
        routed_since=tx.now if task.automatic and kind == "work" and not runtime_id else None,
        kind=kind,
        trigger=trigger,
        rank=rank_of(task),
        attempt=attempt,
        started_by=started_by,
        request=request,
        from_chat=from_chat,
        passages=passages,
        passed_over=passed_over,
        resumes=bool(task.automatic and agent_id and (run_id or trigger != "assignment")),
    )
    if agent_id:
        announce_work(tx, agent_id)
    record(tx, actor, "run.queued", task, agent_id=agent_id, kind=kind, trigger=run.trigger)
    return run


def _add_to(
    tx: Tx,
    run: QueuedRun,
    request: str,
    passages: Passages | None,
    started_by: str | None,
    from_chat: bool,
) -> None:
    if passages and (new := [each for each in passages if each not in passages_of(run)]):
        tx.update(run, passages=passages_of(run) + new)
    if request and f"\n\n{request}\n\n" not in f"\n\n{run.request}\n\n":
        tx.update(
            run,
            request=join_requests(run.request, request),
            # The run may use its starter's files only if nobody else has a say in it.
            started_by=started_by if started_by == run.started_by else None,
            from_chat=run.from_chat or from_chat,
        )
