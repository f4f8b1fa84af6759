"""What the sweep of deadlines remembers about an organization."""

from hub.store.schema import Mapped, OrgRow


class DeadlineRules(OrgRow):
    """It shares its organization's id."""

    __tablename__ = "deadline_rules"

    # Tells whether a change to the workflows touched their deadlines.
    digest: Mapped[str]
    # After such a change every task gets a look, a batch at a time. This is the last id that did.
    looked_up_to: Mapped[str | None]
