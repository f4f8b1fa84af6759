"""Approved models, and what each call to one cost."""

from datetime import datetime
from decimal import Decimal

from sqlalchemy import ForeignKey, Index, UniqueConstraint

from hub.store.schema import Mapped, OrgRow, mapped_column


class ApprovedModel(OrgRow):
    __tablename__ = "approved_models"
    __table_args__ = (UniqueConstraint("org_id", "name"),)

    connection_id: Mapped[str] = mapped_column(ForeignKey("connections.id", ondelete="CASCADE"))
    name: Mapped[str]
    # An admin's own prices, for a million tokens. Without them, the published ones apply.
    input_usd: Mapped[Decimal | None]
    output_usd: Mapped[Decimal | None]


class ModelCall(OrgRow):
    """It names its model, so that the cost stays on record after the approval is withdrawn."""

    __tablename__ = "model_calls"
    __table_args__ = (Index(None, "org_id", "id"),)

    model: Mapped[str]
    purpose: Mapped[str]
    input_tokens: Mapped[int]
    output_tokens: Mapped[int]
    cost_usd: Mapped[Decimal]
    error: Mapped[str | None]
    # Some request's tokens were never reported, and are reckoned from its length.
    estimated: Mapped[bool] = mapped_column(default=False)
    # Set while the call goes on. If this time passes, its process died.
    open_until: Mapped[datetime | None]
    # An internal agent's run is one call, with the lease's id. The lease has the same spend.
    lease_id: Mapped[str | None]
