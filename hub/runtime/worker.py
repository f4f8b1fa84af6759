"""Does one run's work: prompt, checkout, executor, evidence. It says nothing final to the hub."""

import asyncio
import logging
import time
from dataclasses import dataclass

from hub.protocol.asking import allowed_verdict, asks_to_take_on, question_in, verdict_in
from hub.protocol.branches import BranchPlan
from hub.protocol.evidence import Evidence
from hub.protocol.hosts import MAX_DETAIL_CHARS, OutageReport
from hub.protocol.prompt import build_prompt
from hub.protocol.reviews import ReviewPacket, Verdict
from hub.protocol.runtime import Ask, Fail, Submit
from hub.runtime.checks import notes_on, plea_to_mend, run_check
from hub.runtime.client import LeaseEnded, Refused, TokenRejected
from hub.runtime.directing import carry_out
from hub.runtime.errors import Outage, RunFailed
from hub.runtime.executors.base import Executor, Run
from hub.runtime.furnishing import furnish
from hub.runtime.lease import Lease
from hub.runtime.masking import masked, without_secrets
from hub.runtime.options import Options
from hub.runtime.processes.environment import allowed_environment
from hub.runtime.processes.program import Keepers, Launcher, cancel_all, to_the_end
from hub.runtime.records import Result, RunRecord
from hub.runtime.text import duration
from hub.runtime.workspace.base import Checkout, Workspace
from hub.runtime.workspace.repository import Repository
from hub.runtime.workspace.worktree import git_identity

WATCH_SECONDS = 0.5
# A new branch gets the processor first. The checkout that follows leaves time for the reads.
BRANCHING_SECONDS = 0.005
COMBINED = "Combined the branches of the subtasks."
SILENT_COMMENT = "The program finished without printing a completion comment. See the evidence."

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Worker:
    options: Options
    runtime_id: str
    executor: Executor
    workspace: Workspace | None
    keepers: Keepers | None = None

    async def result_of(self, lease: Lease, record: RunRecord) -> Result:
        lease.secrets |= self.options.extra_environment
        return without_secrets(await self._outcome(lease, record), lease.secrets)

    async def _outcome(self, lease: Lease, record: RunRecord) -> Result:
        try:
            if lease.claim.run.kind == "review":
                await lease.progress("claiming review")
            if lease.claim.run.kind == "review" and not self.executor.reviews_from_a_prompt:
                return await self.executor.review(lease)
            result = await self._work(lease, record)
            offered = lease.claim.run.may_take_on
            if offered and isinstance(result, Submit) and asks_to_take_on(result.comment):
                await lease.take_on()
                result = await self._work(lease, record)
            return result.model_copy(update=lease.spend.model_dump())
        except LeaseEnded:
            await lease.book_last_spend()
            raise
        except TokenRejected:
            raise
        except Outage as outage:
            said = masked(str(outage), lease.secrets)
            return OutageReport(
                cause=outage.cause,
                detail=said.replace("\0", "")[:MAX_DETAIL_CHARS],
                resets_at=outage.resets_at,
                **lease.spend.model_dump(),
            )
        except (RunFailed, Refused) as error:
            reason = str(error)
        except OSError as error:
            log.error("%s: %s", lease.claim.task.key, error)
            reason = f"The runtime host could not do the work: {error.strerror or error}."
        except Exception as error:
            log.exception("%s: the bridge itself failed.", lease.claim.task.key)
            reason = f"The bridge failed with {type(error).__name__}. Its own log has the details."
        return Fail(reason=reason, **lease.spend.model_dump())

    async def _work(self, lease: Lease, record: RunRecord) -> Submit | Ask | Verdict:
        # Git needs only the plan, and the hub answers the rest while it checks out.
        plan = lease.claim.branch
        if plan is None and isinstance(self.workspace, Repository):
            plan = await lease.branch_plan()
        reading = asyncio.create_task(self._read(lease, record))
        try:
            return await self._work_on(lease, plan, reading)
        finally:
            await cancel_all(reading)

    async def _work_on(
        self, lease: Lease, plan: BranchPlan | None, reading: asyncio.Task[Run]
    ) -> Submit | Ask | Verdict:
        claim = lease.claim
        if self.workspace is None:
            run = await reading
            if claim.run.trigger == "roll_up":
                raise RunFailed("This runtime has no workspace now, so it can't combine branches.")
            comment = await self._output(run, None)
            if run.review:
                return _verdict(run.review, comment)
            evidence = Evidence(executor=self.options.executor)
            return _question(run, comment) or Submit(comment=comment, evidence=evidence)

        async def say_waiting() -> None:
            await reading
            await lease.progress("waiting", "Another run is still using the workspace")

        async with self.workspace.checkout(claim, say_waiting, lease, plan) as checkout:
            run = await reading
            run.launcher = self._launcher(run, checkout)
            run.prompt += checkout.briefing
            run.briefing = checkout.briefing
            async with self.executor.confined(run, checkout) as shell:
                if claim.run.kind == "work":
                    await furnish(run, checkout, shell, self.options)
                    return await self._produce(run, checkout, shell)
                comment = await self._output(run, checkout)
        if run.review:
            return _verdict(run.review, comment)
        if not comment.strip():
            raise RunFailed("The program printed no reply.")
        return Submit(comment=comment)

    async def _read(self, lease: Lease, record: RunRecord) -> Run:
        claim, reviews = lease.claim, lease.claim.run.kind == "review"
        if claim.branch and claim.run.trigger == "assignment":
            await asyncio.sleep(BRANCHING_SECONDS)
        if not reviews:
            lease.progress_if_slow("reading", "Reading the task and its sources")
        sources, surroundings, tools, review = await asyncio.gather(
            lease.sources(),
            lease.surroundings(),
            lease.tool_access() if self.executor.uses_tools else _nothing(),
            lease.review_packet() if reviews else _nothing(),
        )
        prompt = build_prompt(
            claim, sources, may_ask=True, review=review, surroundings=surroundings
        )
        record.save_prompt(prompt)
        return Run(
            claim=claim,
            sources=sources,
            surroundings=surroundings,
            tools=tools,
            review=review,
            prompt=prompt,
            lease=lease,
            record=record,
        )

    async def _produce(self, run: Run, checkout: Checkout, shell: Launcher) -> Submit | Ask:
        rolls_up = run.claim.run.trigger == "roll_up"
        run.on_ending = checkout.prepare_to_record
        retries = 0 if rolls_up else self.executor.check_retries
        for sent_back in range(retries + 1):
            comment = COMBINED if rolls_up else await self._output(run, checkout)
            if question := _question(run, comment):
                return question
            checkout.require_present()
            evidence = await checkout.record(run.claim, self.options.executor)
            if not comment.strip() and evidence.branch and not evidence.files:
                raise RunFailed("The program printed no completion comment and changed no file.")
            if self.options.checks:
                await self._check(run, shell, checkout, evidence)
                sandbox = run.boundary if shell.wrapper else None
                evidence.notes += run.notes + notes_on(evidence.checks, sent_back, sandbox)
            if all(check.passed for check in evidence.checks):
                break
            run.follow_up = plea_to_mend(evidence.checks)
        await checkout.publish(run.claim, evidence)
        return Submit(comment=comment if comment.strip() else SILENT_COMMENT, evidence=evidence)

    def _launcher(self, run: Run, checkout: Checkout) -> Launcher:
        task = run.claim.task
        about_the_run = {
            "PWD": str(checkout.directory),
            "HUB_TASK_ID": task.id,
            "HUB_TASK_KEY": task.key,
            "HUB_TASK_URL": task.url,
            "HUB_RUN_KIND": run.claim.run.kind,
            "HUB_MODEL_PROVIDER": run.claim.run.provider,
            "HUB_MODEL": run.claim.run.model,
        }
        return Launcher(
            runtime_id=self.runtime_id,
            directory=checkout.directory,
            lock=checkout.lock,
            keepers=self.keepers,
            environment=allowed_environment()
            | git_identity(run.claim)
            | self.options.extra_environment
            | about_the_run,
        )

    async def _output(self, run: Run, checkout: Checkout | None) -> str:
        printed = await self._execute(run, checkout)
        return await carry_out(run.lease, printed, run.lease.secrets)

    async def _execute(self, run: Run, checkout: Checkout | None) -> str:
        """The executor's answer, unless a limit is passed or the checkout vanishes first."""
        run.mark_active()
        if not run.follow_up:
            run.started = time.monotonic()
        work = asyncio.create_task(self.executor.work(run))
        try:
            while True:
                await asyncio.wait([work], timeout=WATCH_SECONDS)
                # Before the result: a program whose folder has gone fails in misleading ways.
                if checkout:
                    checkout.require_present()
                if work.done():
                    return work.result()
                self._require_within_limits(run.started, run.last_active)
        finally:
            await to_the_end(cancel_all(work))

    def _require_within_limits(self, started: float, last_active: float) -> None:
        now = time.monotonic()
        if now - started > self.options.time_limit:
            raise RunFailed(
                f"The run was ended at its time limit of {duration(self.options.time_limit)}. "
                "Its files are kept for the next run. The runtime's `--time-limit` allows more."
            )
        if now - last_active > self.options.idle_limit:
            raise RunFailed(
                f"The run was ended after {duration(self.options.idle_limit)} without output. "
                "Its files are kept for the next run. The runtime's `--idle-limit` allows more."
            )

    async def _check(
        self, run: Run, launcher: Launcher, checkout: Checkout, evidence: Evidence
    ) -> None:
        async def tidy() -> None:
            checkout.require_present()
            evidence.notes += await checkout.discard_unrecorded()

        try:
            for number, command in enumerate(self.options.checks, start=1):
                await run.lease.progress("testing", f"Check {number} of {len(self.options.checks)}")
                evidence.checks.append(
                    await run_check(
                        command, launcher, limit=self.options.check_limit, log=run.record.log
                    )
                )
        finally:
            # What a check leaves behind would pass for the agent's work in the next revision.
            await to_the_end(tidy())


def _verdict(review: ReviewPacket, output: str) -> Verdict:
    verdict = verdict_in(output)
    if verdict is None:
        raise RunFailed('The review did not open with "Decision:" and accept, return or escalate.')
    return allowed_verdict(review, verdict)


async def _nothing() -> None:
    pass


def _question(run: Run, output: str) -> Ask | None:
    asked = question_in(output) if run.claim.run.kind == "work" else None
    return Ask(question=asked[0], to=asked[1]) if asked else None
