"""The moves of a task that pages ask about first, because an agent's work depends on them."""

from hub.protocol.words import STATUS_NAMES, Status
from hub.store.tables.tasks import Task


def move_warnings(task: Task, is_worked_on: bool) -> dict[Status, str]:
    others = [status for status in STATUS_NAMES if status != task.status]
    if task.status == "in_review" and task.needs_review:
        withdraws = (
            f"Moving {task.key} withdraws the agent's work from review. "
            "To ask for changes, return it with feedback instead."
        )
        accepts = f"Moving {task.key} to Done accepts the agent's work."
        return {status: accepts if status == "done" else withdraws for status in others}
    if is_worked_on:
        ends = f"An agent is working on {task.key}. Moving it ends that run."
        return {status: ends for status in others if status != "done"}  # Done is refused.
    return {}
