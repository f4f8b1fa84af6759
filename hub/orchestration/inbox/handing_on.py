"""Passes on an open review, question or proposal when whoever was asked no longer has it."""

from collections import defaultdict
from functools import cache

from sqlalchemy import ColumnElement, bindparam, select, union_all

from hub.control_plane.notifications import notify, topic_of
from hub.control_plane.responsible import able_to_act, answerable_for
from hub.orchestration.inbox.decisions import ASKS_FOR_ANSWER, ASKS_FOR_REVIEW
from hub.store.statements import Statement, sql
from hub.store.tables.notifications import Notification
from hub.store.tables.people import Project
from hub.store.tables.proposals import Proposal
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

# After any of these, someone may be unable to act in a project.
LOSSES = ("person.updated", "project.updated", "project.member_removed")


def _open_asks(tasks: ColumnElement[bool]) -> Statement[Notification]:
    asks = select(Notification.id).join(Task, Task.id == Notification.task_id).where(tasks)
    for_proposals = asks.where(
        Proposal.org_id == bindparam("org_id"),
        Proposal.state == "pending",
        Proposal.task_id == Task.id,
        Notification.path == "/proposals/" + Proposal.id,
    )
    ids = union_all(asks.where(ASKS_FOR_REVIEW), asks.where(ASKS_FOR_ANSWER), for_proposals)
    return sql(select(Notification).where(Notification.id.in_(ids)).order_by(Notification.id))


_OF_TASK = _open_asks(Task.id == bindparam("task_id"))
_OF_ORGANIZATION = _open_asks(
    Task.project_id.in_(select(Project.id).where(Project.org_id == bindparam("org_id")))
)


def reviewer_of(db: Db, task: Task) -> str:
    """Of those who were asked and can still act, its accountable person or else the first."""
    asks = db.all(_OF_TASK, org_id=task.org_id, task_id=task.id)
    asked = [each.person_id for each in asks if topic_of(each.kind) == "reviews"]
    able = able_to_act(db, asked, task.project_id)
    if task.accountable_id in able:
        return task.accountable_id
    return min(able, key=asked.index) if able else answerable_for(db, task)[0]


def after_reassigning(tx: Tx, event: Event) -> None:
    if not (change := event.data["changes"].get("accountable_id")):
        return
    former = change["from"]
    others_stood_in = not able_to_act(tx, [former], event.project_id)
    for asks in _by_decision(tx.all(_OF_TASK, org_id=event.org_id, task_id=event.task_id)):
        theirs = [each for each in asks if each.person_id == former]
        for each in theirs:
            tx.delete(each)
        if theirs or others_stood_in:
            _ask_again(tx, asks[0], {each.person_id for each in asks} - {former})


def after_a_loss(tx: Tx, event: Event) -> None:
    can_act = cache(lambda person_id, project_id: able_to_act(tx, [person_id], project_id))
    for asks in _by_decision(tx.all(_OF_ORGANIZATION, org_id=event.org_id)):
        if not any(can_act(each.person_id, each.project_id) for each in asks):
            _ask_again(tx, asks[0], set())


def _by_decision(asks: list[Notification]) -> list[list[Notification]]:
    grouped = defaultdict(list)
    for each in asks:
        grouped[each.task_id, topic_of(each.kind), each.path].append(each)
    return list(grouped.values())


def _ask_again(tx: Tx, ask: Notification, already: set[str]) -> None:
    assert ask.task_id
    task = tx.get(Task, ask.task_id)
    people = [each for each in answerable_for(tx, task) if each not in already]
    notify(tx, task.org_id, people, ask.kind, ask.text, task=task, path=ask.path)
