"""What a prompt says of a task beyond its claim, which is kept small and quick."""

from hub.protocol.base import View

MAX_LISTED_SUBTASKS = 200
MAX_PARENT_CHARS = 20_000


class ListedSubtask(View):
    key: str
    title: str
    status: str
    agent: str | None
    waits_for: list[str]


class ListedFile(View):
    id: str
    name: str
    version: int
    size: int


class Surroundings(View):
    parent: str | None = None
    parent_description: str = ""
    subtasks: list[ListedSubtask] = []
    subtasks_omitted: int = 0
    files: list[ListedFile] = []
