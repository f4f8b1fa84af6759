"""The control plane's own timers."""

from functools import partial

from hub.control_plane import runtime_modes
from hub.control_plane.accounts.credentials import forget_expired_credentials
from hub.control_plane.accounts.leavers import shut_out_runtimes
from hub.control_plane.accounts.passwords import Passwords
from hub.control_plane.files import wiring as files
from hub.control_plane.hub import Hub
from hub.control_plane.routing import history, routes
from hub.control_plane.runs import expiry, outages, questions, signals, waiting
from hub.control_plane.runs.workers import SEEN_EVERY
from hub.control_plane.tasks import knock_ons
from hub.store import retention
from hub.store.outbox import STREAM_LEASE, forget_empty_streams


def install(hub: Hub) -> None:
    store, background = hub.store, hub.background
    hub.bus.urgent = (signals.AGENT_TOPICS, signals.RUNTIME_TOPICS)
    hub.provide(Passwords(hub))
    files.install(hub)
    knock_ons.install(hub)
    hub.on("person.updated", shut_out_runtimes)
    hub.on("run.queued", routes.route_when_queued)
    hub.on("task.accepted", history.note_review)
    hub.on("task.returned", history.note_review)
    hub.on("run.replied", runtime_modes.note_reply)
    hub.on("runtime.revoked", runtime_modes.note_revoked)
    background.every(runtime_modes.SWEEP_SECONDS, partial(runtime_modes.note_ended_periods, store))
    background.every(outages.SWEEP_SECONDS, partial(outages.free_waiting_runs, store))
    background.every(retention.SWEEP_SECONDS, partial(retention.forget_old_rows, store))
    background.every(routes.RETRY_SECONDS, partial(routes.retry_waiting, store))
    background.every(expiry.SWEEP_SECONDS, partial(expiry.sweep_leases, store))
    background.every(
        SEEN_EVERY.total_seconds(), partial(waiting.keep_waiting_runtimes_online, store)
    )
    background.every(questions.SWEEP_SECONDS, partial(questions.pass_on_unheard_questions, store))
    background.every(3600, partial(store.write, forget_expired_credentials))
    background.every(600, partial(store.write, forget_empty_streams))
    background.every(STREAM_LEASE.total_seconds() / 3, hub.outbox.renew_leases)
    background.keep_running(partial(waiting.wake_when_unblocked, store))
    background.keep_running(hub.outbox.run)
