"""What the hub needs to run an agent itself."""

from datetime import datetime
from decimal import Decimal

from sqlalchemy import ForeignKey

from hub.store.schema import Mapped, OrgRow, mapped_column


class InternalAgent(OrgRow):
    """It shares its agent's id."""

    __tablename__ = "internal_agents"

    # The runtime that holds its leases, and whose token nobody has.
    runtime_id: Mapped[str] = mapped_column(ForeignKey("runtimes.id"))
    # By name, so that approving the model again brings the agent back.
    model: Mapped[str]
    instructions: Mapped[str]
    max_turns: Mapped[int]
    max_run_tokens: Mapped[int]
    max_run_usd: Mapped[Decimal]
    # While its model is out of reach: when to try it next, and how many tries have failed.
    probe_at: Mapped[datetime | None] = mapped_column(index=True)
    probes: Mapped[int] = mapped_column(default=0)
