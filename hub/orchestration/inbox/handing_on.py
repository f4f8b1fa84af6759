"""Passes on an open review, question or proposal when whoever was asked no longer has it."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import filterfalse

from hub.control_plane.notifications import notify, topic_of
from hub.control_plane.responsible import able_to_act, answerable_for
from hub.orchestration.inbox.asks import OPEN_IN_ORGANIZATION, OPEN_IN_TASK
from hub.store.tables.notifications import Notification
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.transaction import Tx

# After any of these, someone may be unable to act in a project.
LOSSES = ("person.updated", "project.updated", "project.member_removed")


def after_reassigning(tx: Tx, event: Event) -> None:
    if not (change := event.data["changes"].get("accountable_id")):
        return
    others_stood_in = not able_to_act(tx, [change["from"]], event.project_id)

    def keeps(ask: Notification) -> bool:
        if others_stood_in:
            return ask.person_id == change["to"] or ask.kind.endswith(".reminder")
        return bool(ask.person_id != change["from"])

    for asks in _by_decision(tx.all(OPEN_IN_TASK, org_id=event.org_id, task_id=event.task_id)):
        _ask_again(tx, asks[0], _withdraw_others(tx, asks, keeps))


def after_a_loss(tx: Tx, event: Event) -> None:
    can_act = cache(lambda person_id, project_id: bool(able_to_act(tx, [person_id], project_id)))
    for asks in _by_decision(tx.all(OPEN_IN_ORGANIZATION, org_id=event.org_id)):
        if not _withdraw_others(tx, asks, lambda ask: can_act(ask.person_id, ask.project_id)):
            _ask_again(tx, asks[0], set())


def _withdraw_others(
    tx: Tx, asks: list[Notification], keeps: Callable[[Notification], bool]
) -> set[str]:
    """Returns who still has it."""
    for each in filterfalse(keeps, asks):
        tx.delete(each)
    return {each.person_id for each in filter(keeps, asks)}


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
