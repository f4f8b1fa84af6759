"""Whether work was begun before its task's instructions last changed."""

from hub.store.tables.runs import Lease, Submission
from hub.store.tables.tasks import Task


def on_older_instructions(work: Lease | Submission, task: Task) -> bool:
    return work.instructions_version < task.instructions_version
