"""Plugs workflows into events and timers."""

from functools import partial

from hub.control_plane.hub import Hub
from hub.control_plane.standing import forget_standing
from hub.control_plane.tasks.mentions import Mentionables
from hub.orchestration.approvals import void_with_the_review
from hub.orchestration.mentionables import list_mentionables
from hub.orchestration.workflows import deadlines, registry, schedules, triggers, versions
from hub.orchestration.workflows.events import EVENTS
from hub.orchestration.workflows.steps.agent import hear_reply
from hub.orchestration.workflows.webhooks import Webhooks
from hub.orchestration.workflows.worker import SWEEP_SECONDS, Worker, pick_up_held_runs
from hub.store.tables.system import Event
from hub.store.transaction import Tx


def install(hub: Hub) -> None:
    registry.load()
    worker = Worker(hub)
    hub.provide(worker)
    hub.provide(Webhooks(hub))
    hub.provide(Mentionables(list_mentionables))
    hub.on("task.moved", void_with_the_review)
    hub.on("task.deleted", triggers.end_with_the_task)
    for kind in EVENTS:
        hub.on(kind, triggers.on_event)
    hub.on("run.replied", hear_reply)
    hub.on("organization.created", _install_pack)
    hub.on("settings.updated", _follow_settings)
    hub.background.keep_running(worker.listen)
    hub.background.every(deadlines.SWEEP_SECONDS, partial(deadlines.sweep, hub.store))
    hub.background.every(SWEEP_SECONDS, worker.sweep)
    hub.closing.push_async_callback(worker.stop)


def _install_pack(tx: Tx, event: Event) -> None:
    versions.install_pack(tx, event.org_id, versions.pack())


def _follow_settings(tx: Tx, event: Event) -> None:
    changes = event.data["changes"]
    forget_standing(tx, event.org_id)
    if "time_zone" in changes:
        schedules.align(tx, event.org_id)
    if changes.get("automation_enabled", {}).get("to"):
        pick_up_held_runs(tx, event.org_id)
