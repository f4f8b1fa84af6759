"""Plugs the Inbox into a hub."""

from functools import partial

from hub.control_plane.connections import ConnectionKind
from hub.control_plane.hub import Hub
from hub.control_plane.notifications import BY_EMAIL, notify
from hub.control_plane.responsible import answerable_for
from hub.orchestration.inbox import handing_on, mail
from hub.orchestration.inbox.password_resets import RESET_MAIL, PasswordResets
from hub.store.tables.system import Event
from hub.store.tables.tasks import Task
from hub.store.transaction import Tx


def install(hub: Hub) -> None:
    hub.connection_kinds[mail.KIND] = ConnectionKind(
        mail.KIND,
        "E-mail",
        "An SMTP server, for people who want their Inbox by e-mail too.",
        mail.SmtpConfig,
        mail.SmtpSecrets,
        partial(mail.test_server, hub.guard),
    )
    hub.outbox.handle(BY_EMAIL, partial(mail.send_notification, hub))
    resets = PasswordResets(hub)
    hub.provide(resets)
    hub.outbox.handle(RESET_MAIL, resets.send)
    hub.on("proposal.created", _tell_of_proposal)
    hub.on("task.updated", handing_on.after_reassigning)
    for kind in handing_on.LOSSES:
        hub.on(kind, handing_on.after_a_loss)


def _tell_of_proposal(tx: Tx, event: Event) -> None:
    if not event.data["waits"]:
        return
    assert event.task_id
    task = tx.get(Task, event.task_id)
    text = f"{event.actor_name} proposes a change in Jira for {task.key}: {task.title}"
    path = f"/proposals/{event.data['proposal_id']}"
    notify(
        tx, task.org_id, answerable_for(tx, task), "proposal.created", text, task=task, path=path
    )
