"""Claims work while there is room for it, and sees each lease through to one ending."""

import asyncio
import logging
from contextlib import aclosing, suppress

from hub.protocol.hosts import MAX_DETAIL_CHARS, PROTOCOL, VERSION, Hello, OutageReport
from hub.protocol.runtime import Ask, Claim, Fail, RuntimeIdentity
from hub.runtime.client import HubClient, LeaseEnded, Refused, TokenRejected
from hub.runtime.errors import BridgeError
from hub.runtime.executors import EXECUTORS
from hub.runtime.executors.base import Executor
from hub.runtime.lease import QUICK_SECONDS, Lease
from hub.runtime.options import Options
from hub.runtime.processes.program import Keepers, cancel_all, end_orphans, to_the_end
from hub.runtime.records import Result, RunRecord, make_private_folder, remove_old_records
from hub.runtime.recovery import Recovery
from hub.runtime.worker import Worker
from hub.runtime.workspace import open_workspace
from hub.runtime.workspace.repository import Repository
from hub.runtime.workspace.upkeep import Upkeep

FIRST_ANSWER_SECONDS = 10
# Checkouts take turns, so asking for the next run any sooner would only slow this one's start.
CHECKOUT_SECONDS = 0.05
TIDY_SECONDS = 24 * 3600

log = logging.getLogger(__name__)


async def run_bridge(options: Options) -> None:
    """Works until cancelled, which hands unfinished work back, or with `once` for one run."""
    executor = EXECUTORS[options.executor](options)
    workspace = None
    if executor.uses_workspace:
        if options.workspace is None:
            raise BridgeError(f"The {options.executor} executor needs --workspace DIR to work in.")
        workspace = await open_workspace(
            options.workspace,
            options.state_dir / "worktrees",
            options.workspace_settings,
            options.extra_environment,
        )
    try:
        make_private_folder(options.state_dir / "runs")
    except OSError as error:
        raise BridgeError(f"Can't keep run logs ({error}). Choose another --state-dir.") from None
    client, keepers = HubClient(options.url, options.token), None
    try:
        identity = await _identify(client, options)
        if options.verify:
            log.info("The options are sound, and the hub knows this token as %s.", identity.name)
            return
        greeting = await client.say_hello(await _hello(options, executor))
        if options.claims:
            await client.insist("PUT", "capabilities", options.claims)
            log.info("Sent this runtime's claims. They count once an admin has applied them.")
        if ended := await end_orphans(identity.id):
            log.warning("Ended %d processes that an earlier bridge left behind.", ended)
        keepers = Keepers(identity.id) if workspace else None
        worker = Worker(
            options=options,
            runtime_id=identity.id,
            executor=executor,
            workspace=workspace,
            keepers=keepers,
        )
        log.info(
            "%s is ready to work as %s, with the %s executor%s.",
            *(identity.name, identity.agent.name, options.executor),
            f" in {workspace.description}" if workspace else "",
        )
        if greeting.waiting:
            log.warning("%s Its page is %s/runtimes/%s", greeting.waiting, options.url, identity.id)
        await Bridge(client, worker).serve(paused=greeting.paused)
    finally:
        await client.close()
        if keepers:
            await keepers.close()


async def _hello(options: Options, executor: Executor) -> Hello:
    hello = Hello(protocol=PROTOCOL, version=VERSION, executor=options.executor)
    if executor.uses_workspace and options.workspace:
        problem = await executor.sandbox_problem()
        hello.workspace = str(options.workspace.resolve())
        hello.sandboxed, hello.sandbox_problem = not problem, problem and problem[:MAX_DETAIL_CHARS]
    return hello


async def _identify(client: HubClient, options: Options) -> RuntimeIdentity:
    # A service waits for its hub to come up; a single run has someone waiting for it.
    is_awaited = options.once or options.verify
    try:
        async with asyncio.timeout(FIRST_ANSWER_SECONDS if is_awaited else None):
            return await client.identity()
    except TimeoutError:
        raise BridgeError(f"No hub answers at {options.url}. Is it running?") from None


class Bridge:
    def __init__(self, client: HubClient, worker: Worker) -> None:
        self._client = client
        self._worker = worker
        self._records = worker.options.state_dir / "runs"
        self._carried: dict[asyncio.Task[None], Lease] = {}
        self._recovery = Recovery(client, worker)
        self._upkeep = None
        # A single run would leave in the middle of it.
        if isinstance(worker.workspace, Repository) and not worker.options.once:
            self._upkeep = Upkeep(worker.workspace.worktrees, client)

    async def serve(self, *, paused: bool) -> None:
        if paused:
            self._recovery.begin(at_once=True)
        chores = [asyncio.create_task(self._listen()), asyncio.create_task(self._tidy())]
        chores.append(asyncio.create_task(self._recovery.keep_probing()))
        if self._upkeep:
            chores.append(asyncio.create_task(self._upkeep.run()))
        try:
            await self._take_work()
        finally:
            await to_the_end(cancel_all(*chores, *self._carried))

    async def _take_work(self) -> None:
        """The hub holds the runtime to its capacity, so a change to that applies at once."""
        workspace, once = self._worker.workspace, self._worker.options.once
        one_at_a_time = once or (workspace is not None and not workspace.parallel)
        in_git = isinstance(workspace, Repository)
        # All are taken up together, since each needs heartbeats while it waits for its turn.
        for claim in await self._client.live_leases():
            if self._start(claim, "Taking up again") and once:
                break
        while True:
            if one_at_a_time and self._carried:
                await asyncio.wait(self._carried)
                if once:
                    return next(iter(self._carried)).result()
            self._forget_finished()
            if claimed := await self._client.claim(plan_branch=in_git):
                self._start(claimed, "Claimed")
                if in_git:
                    await asyncio.sleep(CHECKOUT_SECONDS)

    def _start(self, claim: Claim, verb: str) -> bool:
        try:
            record = RunRecord.take(self._records, claim)
        except OSError as error:
            raise BridgeError(f"Can't keep run logs: {error}") from None
        if record is None:
            return False
        log.info("%s: %s. Its log is in %s", claim.task.key, verb, record.folder)
        lease = Lease(self._client, claim)
        if self._worker.options.transcript:
            lease.stream_transcript(self._worker.options.extra_environment)
        task = asyncio.create_task(self._carry(lease, record))
        task.add_done_callback(lambda _: record.close())
        self._carried[task] = lease
        return True

    def _forget_finished(self) -> None:
        for task in [task for task in self._carried if task.done()]:
            del self._carried[task]
            task.result()

    async def _carry(self, lease: Lease, record: RunRecord) -> None:
        key = lease.claim.task.key
        heartbeats = asyncio.create_task(lease.keep_alive())
        try:
            result = record.saved_result() or await self._work(lease, record, heartbeats)
            # Side by side: it is safe as soon as either the disk or the hub has it.
            saving = asyncio.create_task(_save(result, lease, record))
            try:
                result = await self._deliver(lease, result)
            finally:
                await to_the_end(saving)
        except LeaseEnded as error:
            log.info("%s: Run ended. %s", key, error)
        except TokenRejected:
            raise
        except Refused as error:
            log.error("%s: The hub refused to go on with this run. %s", key, error)
        else:
            outcome = "Asked a question." if isinstance(result, Ask) else "Submitted."
            if isinstance(result, Fail):
                outcome = f"Failed. {result.reason}"
            elif isinstance(result, OutageReport):
                outcome = f"Handed back, and paused until the model answers. {result.detail}"
                self._recovery.begin(lease.claim.run.model)
            else:
                self._recovery.note_good_run()
            log.info("%s: %s", key, outcome)
        finally:
            await cancel_all(heartbeats)

    async def _work(
        self, lease: Lease, record: RunRecord, heartbeats: asyncio.Task[None]
    ) -> Result:
        work = asyncio.create_task(self._worker.result_of(lease, record))
        try:
            await asyncio.wait([work, heartbeats], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            # In this order, so that whoever takes the task next never works beside this program.
            await cancel_all(work)
            await lease.release()
            log.info("%s: Handed back unfinished.", lease.claim.task.key)
            raise
        if not work.done():
            await to_the_end(cancel_all(work))
            await lease.book_last_spend()
            heartbeats.result()
        return work.result()

    async def _deliver(self, lease: Lease, result: Result) -> Result:
        """Not cut short by a refused heartbeat, which may only mean that the result has landed."""
        sending = asyncio.create_task(lease.deliver(result))
        try:
            await asyncio.shield(sending)
        except asyncio.CancelledError:
            if not (await asyncio.wait([sending], timeout=QUICK_SECONDS))[0]:
                log.warning("%s: Finished; the next start will deliver it.", lease.claim.task.key)
            await cancel_all(sending)
            raise
        except (LeaseEnded, TokenRejected):
            raise
        except Refused as error:
            if isinstance(result, Fail | OutageReport):
                raise
            reason = f"The work finished, but the hub refused its submission: {error}"
            failure = Fail(reason=reason, cost_usd=result.cost_usd, tokens=result.tokens)
            return await self._deliver(lease, failure)
        return result

    async def _listen(self) -> None:
        """A frame only prompts a heartbeat. A waiting claim needs no wake: the hub answers it."""
        async with aclosing(self._client.signals()) as signals:
            async for signal in signals:
                if self._upkeep and (signal is None or signal.task_id):
                    self._upkeep.soon()
                for lease in self._carried.values():
                    if signal is None or signal.lease_id == lease.claim.lease.id:
                        lease.doubt()

    async def _tidy(self) -> None:
        while True:
            with suppress(OSError):
                await asyncio.to_thread(remove_old_records, self._records)
            await asyncio.sleep(TIDY_SECONDS)


async def _save(result: Result, lease: Lease, record: RunRecord) -> None:
    try:
        await asyncio.to_thread(record.save_result, result)
    except OSError as error:
        log.warning("%s: The result is held in memory only: %s", lease.claim.task.key, error)
