"""One member's message, with where it was written and what may be shown there."""

from dataclasses import dataclass

from hub.chat.mirrors import channel_mirrors, unconfirmed
from hub.chat.outbound.answers import queue_answer
from hub.chat.platform import Heard, Link, Note
from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.control_plane.projects import visible_projects
from hub.control_plane.tasks.comments import add_comment
from hub.control_plane.tasks.mention_syntax import mentioned_handles
from hub.control_plane.tasks.mentions import Mentionables, silent_in
from hub.store.tables.chat import ChatThread, Mirror
from hub.store.tables.people import Project
from hub.store.tables.system import Connection
from hub.store.tables.tasks import Comment
from hub.store.transaction import Tx


@dataclass(frozen=True)
class Conversation:
    hub: Hub
    tx: Tx
    connection: Connection
    heard: Heard
    actor: Actor
    thread: ChatThread | None

    def mirrors(self) -> list[Mirror]:
        """The running mirrors into this channel whose projects the member may see."""
        return [
            mirror
            for mirror in channel_mirrors(self.tx, self.connection.id, self.heard.channel)
            if access.may_see_project(self.tx, self.actor, mirror.project_id)
            and not unconfirmed(self.tx, mirror)
        ]

    def projects(self) -> list[Project]:
        """The projects that an answer here may mention."""
        if self.heard.direct:
            return visible_projects(self.tx, self.actor)
        return [self.tx.get(Project, mirror.project_id) for mirror in self.mirrors()]

    def comment(self, task_id: str, body: str) -> Comment:
        """Adds a comment, and says why if an agent that it mentions won't respond."""
        added = add_comment(self.tx, self.actor, task_id, body, origin=self.connection.kind)
        if mentioned_handles(body):
            known = self.hub.service(Mentionables).of_task(self.tx, self.actor, task_id).items
            for name, reason in silent_in(body, known).items():
                self.answer(f"{name} won't respond yet. {reason}")
        return added

    def answer(self, sentence: str, link: Link | None = None) -> None:
        queue_answer(self.tx, self.connection, self.heard, Note(call=sentence, link=link))

    def answer_in_markdown(self, body: str) -> None:
        note = Note(body, full_url=f"{self.hub.settings.base_url}/")
        queue_answer(self.tx, self.connection, self.heard, note)
