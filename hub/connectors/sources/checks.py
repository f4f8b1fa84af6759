"""The connection test: step by step, so that it can name the one that fails and the remedy."""

from typing import Any

from pydantic import BaseModel

from hub.connectors.base import Connection, Connector, ConnectorKind, SecretKeeper
from hub.connectors.errors import Unconfirmed
from hub.connectors.sources.clients import scrubbed
from hub.connectors.sources.documents import clean_line
from hub.connectors.sources.guarding import guarded
from hub.control_plane.connections import Tested
from hub.errors import HubError, Invalid
from hub.protocol.sources import CheckReport, CheckResult

STEP_SECONDS = 45


class CheckRun:
    """After `run` has raised, `report` still tells how far the test got."""

    def __init__(self) -> None:
        self._steps: list[CheckResult] = []
        self._remedies: list[str] = []

    async def run(self, connector: Connector) -> None:
        checks = connector.checks()
        self._steps = [CheckResult(name=check.name, state="skipped") for check in checks]
        self._remedies = [check.remedy for check in checks]
        for check, step in zip(checks, self._steps, strict=True):
            try:
                step.detail = clean_line(await guarded(check.run(), STEP_SECONDS))
                step.state = "passed"
            except Unconfirmed as doubt:
                step.state, step.detail = "unconfirmed", clean_line(doubt.detail)

    def report(self, error: HubError | None) -> CheckReport:
        if error is not None:
            if not self._steps:
                raise error
            failed = sum(step.state != "skipped" for step in self._steps)
            step = self._steps[failed]
            step.state, step.detail = "failed", clean_line(error.detail)
            step.remedy = self._remedies[failed]
        return CheckReport(passed=error is None, steps=self._steps)


def describe_failure(report: CheckReport) -> str:
    step = next(step for step in report.steps if step.state == "failed")
    return f"The test failed at “{step.name}”: {step.detail} {step.remedy}"


async def try_before_saving(
    kind: ConnectorKind[Any, Any],
    allow_hosts: tuple[str, ...],
    config: BaseModel,
    secrets: BaseModel,
) -> Tested:
    keeper = SecretKeeper(secrets)
    connector = kind.open(Connection(config, keeper, allow_hosts))
    run = CheckRun()
    try:
        with scrubbed(keeper):
            await run.run(connector)
    except HubError as error:
        raise Invalid(describe_failure(run.report(error)), code=error.code) from None
    finally:
        await connector.close()
    # The test may have spent a refresh token, which leaves only its successor usable.
    return Tested({step.name: step.detail for step in run.report(None).steps}, dict(keeper.current))
