import time

from aiohttp import web

from hub.api.calls import Call
from hub.api.routing import Routes
from hub.api.runtime_socket import serve_socket
from hub.control_plane.actors import Worker
from hub.control_plane.branches.plans import plan_if_ready
from hub.control_plane.hub import Hub
from hub.control_plane.runs import claims, endings, leases, questions, submitting
from hub.control_plane.runs.briefs import brief, claimed_agent
from hub.control_plane.runs.waiting import signals_for
from hub.control_plane.runtime_starts import require_same_bridge
from hub.protocol.base import Page, PageQuery
from hub.protocol.runtime import (
    Ask,
    Claim,
    ClaimRequest,
    Ended,
    Fail,
    Heartbeat,
    LeaseComment,
    Progress,
    RuntimeIdentity,
    Spend,
    Submit,
    Submitted,
)
from hub.protocol.tasks import CommentView, ProgressView
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx

MAX_SUBMISSION_BYTES = 8 * 2**20

routes = Routes("Runtime")


@routes.get("/runtime/me")
def identify(db: Db, worker: Worker) -> RuntimeIdentity:
    return RuntimeIdentity(
        id=worker.runtime_id,
        name=worker.name,
        capacity=worker.capacity,
        agent=claimed_agent(worker),
    )


@routes.post("/runtime/claim", caller=Worker)
async def claim(call: Call, hub: Hub, request: web.Request, body: ClaimRequest) -> Claim | None:
    """Takes the next run, waiting up to `wait_seconds` for one. Claiming counts as being online.

    Repeating an `Idempotency-Key` returns the same lease for as long as it is live.
    """
    asker: Worker | None = None

    def attempt(tx: Tx) -> Claim | None:
        nonlocal asker
        # aiohttp keeps running a handler whose client has left, and nobody would get this lease.
        if request.transport is None or request.transport.is_closing():
            return None
        current: Worker = call.authenticate(tx)
        asker = current
        call.require_precondition(tx, current)
        require_same_bridge(tx, current, body)
        lease = claims.claim_run(tx, current, call.key_digest(current))
        if lease is None:
            return None
        claimed = brief(tx, hub, current, lease)
        if body.plan_branch:
            claimed.branch = plan_if_ready(tx, current, lease, tx.get(Task, lease.task_id))
        return claimed

    deadline = time.monotonic() + body.wait_seconds
    # Not yet listening: while any runtime listens, each move of a card costs a query.
    claimed = await hub.store.write(attempt)
    if claimed or not (asker and body.wait_seconds):
        return claimed
    with signals_for(hub.bus, asker) as signals:
        while (claimed := await hub.store.write(attempt)) is None:
            remaining = deadline - time.monotonic()
            if remaining <= 0 or request.transport is None or not await signals.wait(remaining):
                break
    return claimed


@routes.get("/runtime/leases")
def list_held_leases(db: Db, hub: Hub, worker: Worker, query: PageQuery) -> Page[Claim]:
    """The work that this runtime holds, for when it reconnects."""
    held = [lease for lease in claims.held_leases(db, worker) if lease.id > query.cursor]
    return Page(
        items=[brief(db, hub, worker, lease) for lease in held[: query.limit]],
        next=held[query.limit - 1].id if len(held) > query.limit else None,
    )


@routes.post("/runtime/leases/{lease_id}/heartbeat")
def heartbeat(tx: Tx, worker: Worker, lease_id: str, body: Spend) -> Heartbeat:
    return Heartbeat(expires_at=endings.heartbeat(tx, worker, lease_id, body).expires_at)


@routes.post("/runtime/leases/{lease_id}/progress")
def report_progress(
    db: Db, hub: Hub, worker: Worker, lease_id: str, body: Progress
) -> ProgressView:
    """Shown on the card for a few minutes, and never stored."""
    _, task = leases.held_lease(db, worker, lease_id)
    return hub.presence.report(task, lease_id, body)


@routes.post("/runtime/leases/{lease_id}/comments", status=201)
def comment(tx: Tx, worker: Worker, lease_id: str, body: LeaseComment) -> CommentView:
    return CommentView.model_validate(
        submitting.comment_under_lease(tx, worker, lease_id, body.body)
    )


@routes.post("/runtime/leases/{lease_id}/submit", max_bytes=MAX_SUBMISSION_BYTES)
def submit(tx: Tx, worker: Worker, lease_id: str, body: Submit) -> Submitted:
    """Moves the task to In review. A reply run's submission only posts its comment."""
    return submitting.submit(tx, worker, lease_id, body)


@routes.post("/runtime/leases/{lease_id}/fail")
def fail(tx: Tx, worker: Worker, lease_id: str, body: Fail) -> Ended:
    """Posts the cause and returns the task to To do. It does not restart by itself."""
    task = endings.fail_run(tx, worker, lease_id, body)
    return Ended(task_id=task.id, status=task.status)


@routes.post("/runtime/leases/{lease_id}/ask")
def ask(tx: Tx, worker: Worker, lease_id: str, body: Ask) -> Ended:
    """Ends the lease with a question. The answer queues a new run, which carries both."""
    task = questions.ask(tx, worker, lease_id, body)
    return Ended(task_id=task.id, status=task.status)


@routes.post("/runtime/leases/{lease_id}/take-on")
def take_on(tx: Tx, hub: Hub, worker: Worker, lease_id: str) -> Claim:
    """Turns a reply run into work on the task, where `run.may_take_on` allows it."""
    return brief(tx, hub, worker, submitting.take_on(tx, worker, lease_id))


@routes.post("/runtime/leases/{lease_id}/release")
def release(tx: Tx, worker: Worker, lease_id: str, body: Spend) -> Ended:
    """Hands the run back to be offered again, as when the runtime shuts down."""
    task = endings.release_run(tx, worker, lease_id, body)
    return Ended(task_id=task.id, status=task.status)


@routes.get("/runtime/ws", status=101)
async def open_socket(hub: Hub, request: web.Request, worker: Worker) -> web.WebSocketResponse:
    """A WebSocket on which the hub sends `wake`, `stop` and `reload`. It ignores what you send."""
    return await serve_socket(hub, request, worker)
