"""Who a person is at a single sign-on provider."""

from sqlalchemy import ForeignKey, UniqueConstraint

from hub.store.schema import Mapped, OrgRow, mapped_column


class Identity(OrgRow):
    __tablename__ = "identities"
    __table_args__ = (
        UniqueConstraint("org_id", "issuer", "subject"),
        UniqueConstraint("person_id", "issuer"),
    )

    person_id: Mapped[str] = mapped_column(ForeignKey("people.id"))
    connection_id: Mapped[str] = mapped_column(ForeignKey("connections.id"))
    issuer: Mapped[str]
    subject: Mapped[str]
