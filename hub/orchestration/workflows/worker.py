"""Continues runs from their rows. Every hub process has a worker; row locks keep them apart."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import structlog
from sqlalchemy import bindparam, select, update

from hub.control_plane.hub import Hub
from hub.errors import Invalid, StoreUnavailable, Unavailable
from hub.orchestration.workflows import catalog, runner, schedules, triggers
from hub.orchestration.workflows.registry import Outside
from hub.orchestration.workflows.running import Run
from hub.store.background import cancel_all
from hub.store.statements import sql
from hub.store.tables.workflows import WorkflowRun, WorkflowSchedule
from hub.store.transaction import Db, Tx

log = structlog.get_logger()

SWEEP_SECONDS = 2
BATCH = 50
MAX_OUTSIDE_AT_ONCE = 8
MAX_OUTSIDE_SECONDS = 600

_DUE = (
    select(WorkflowRun.id)
    .where(WorkflowRun.due_at <= bindparam("now"))
    .order_by(WorkflowRun.due_at, WorkflowRun.id)
    .limit(BATCH)
)
_DUE_RUNS = sql(_DUE)
_DUE_IN_ORG = sql(_DUE.where(WorkflowRun.org_id == bindparam("org_id")))
_DUE_SCHEDULES = sql(
    select(WorkflowSchedule.id).where(WorkflowSchedule.due_at <= bindparam("now")).limit(BATCH)
)
_RENEW = sql(
    update(WorkflowRun)
    .where(
        WorkflowRun.id == bindparam("run"),
        WorkflowRun.turn == bindparam("at_turn"),
        WorkflowRun.state == "working",
    )
    .values(due_at=bindparam("until"))
)

Job = tuple[str, int, Outside]
Command = Callable[[Tx], Job | None]


class Worker:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._store = hub.store
        self._sweeping = asyncio.Lock()
        self._slots = asyncio.Semaphore(MAX_OUTSIDE_AT_ONCE)
        self._outside: dict[asyncio.Task[None], Job] = {}
        self._renewed_at = hub.clock()

    async def listen(self) -> None:
        with self._hub.bus.subscribe(runner.DUE_TOPIC) as wake_ups:
            while await wake_ups.wait(None):
                await self.sweep()

    async def stop(self) -> None:
        """Outside work that is cut short is taken up again when its lease runs out."""
        await cancel_all(*self._outside)

    async def sweep(self) -> None:
        async with self._sweeping:
            while True:
                await self._renew_leases()
                schedule_ids, run_ids = await self._store.read(_due)
                commands: list[Command] = [
                    *(partial(schedules.fire, schedule_id=each) for each in schedule_ids),
                    *(partial(_continue, run_id=each) for each in run_ids),
                ]
                if not commands:
                    return
                if self._hub.settings.database_url:  # In order, and on one connection.
                    worked = [await self._commit(command) for command in commands]
                else:  # In order too, and in few commits.
                    worked = await asyncio.gather(*map(self._commit, commands))
                if not any(worked):
                    return

    async def settle(self) -> None:
        """Returns once nothing is due, and no outside work is under way."""
        await self.sweep()
        while self._outside:
            await asyncio.wait(self._outside)
            await self.sweep()

    async def _commit(self, command: Command) -> bool:
        try:
            job = await self._store.write(command)
        except Exception:
            log.exception("workflow_run_not_saved")
            return False
        if job:
            task = asyncio.create_task(self._work(*job))
            self._outside[task] = job
            task.add_done_callback(self._outside.pop)
        return True

    async def _work(self, run_id: str, turn: int, outside: Outside) -> None:
        result: Any = None
        failure: Exception | None = None
        try:
            async with self._slots, asyncio.timeout(MAX_OUTSIDE_SECONDS):
                result = await outside.work(self._hub)
        except TimeoutError:
            failure = Unavailable("The service took too long to answer.")
        except StoreUnavailable:
            return  # The step's lease runs out, and it is taken up again.
        except Exception as error:
            failure = error

        def conclude(run: Run, step: object) -> Any:
            if failure:
                raise failure
            return outside.then(run, result)

        def finish(tx: Tx) -> Job | None:
            row = runner.locked_row(tx, run_id)
            if row is None or (row.state, row.turn) != ("working", turn):
                return None
            run = runner.revive(tx, row)
            return _job(run, runner.advance(run, first=conclude, worker=True))

        await self._commit(finish)

    async def _renew_leases(self) -> None:
        if self._outside and self._hub.clock() - self._renewed_at > runner.WORK_LEASE / 4:
            self._renewed_at = self._hub.clock()
            await self._store.write(partial(_renew, jobs=list(self._outside.values())))


def _due(db: Db) -> tuple[list[str], list[str]]:
    return db.all(_DUE_SCHEDULES, now=db.now), db.all(_DUE_RUNS, now=db.now)


def _renew(tx: Tx, jobs: list[Job]) -> None:
    for run_id, turn, _ in jobs:
        tx.run(_RENEW, run=run_id, at_turn=turn, until=tx.now + runner.WORK_LEASE)


def _job(run: Run, outside: Outside | None) -> Job | None:
    return (run.id, run.turn, outside) if outside else None


def pick_up_held_runs(tx: Tx, org_id: str) -> None:
    """The oldest go on at once, so that work can be claimed as soon as automation is back on."""
    triggers.release_held(tx, org_id)
    for run_id in tx.all(_DUE_IN_ORG, now=tx.now, org_id=org_id):
        _continue(tx, run_id, worker=False)


def _continue(tx: Tx, run_id: str, *, worker: bool = True) -> Job | None:
    row = runner.locked_row(tx, run_id)
    if row is None or row.due_at is None or row.due_at > tx.now:
        return None
    try:
        run = runner.revive(tx, row)
    except Invalid as error:
        why = f"The workflow can't be read. {error.detail}"
        runner.abandon(tx, row, why, "failed")
        return None
    # If it was held before its first step, the task may have moved on since.
    if (
        run.turn == 0
        and not catalog.is_held(tx, run.org_id, run.plan)
        and not triggers.matches(run)
    ):
        if not row.ended_at:
            runner.end(run, "cancelled", "Its trigger's filter no longer matches.")
        return None
    return _job(run, runner.advance(run, worker=worker))
