"""Everything that the checker reads: the clients' history, and what is there at the end."""

import asyncio
import json
from collections import Counter
from dataclasses import dataclass

from tests.faults.history import Write

READERS = 16


@dataclass
class Outcome:
    writes: list[Write]
    undecided: Counter
    faults: Counter
    caps: dict[str, tuple[int, set[str]]]
    said_in_chat: dict[tuple[str, str], list[str]]
    """By chat service and task."""

    tasks: dict[str, dict]
    """From the API, each with its `submissions`, and where they matter `comments` and `leases`."""
    claimed: list[str]
    """The leases in the audit log."""
    proposals: list[dict]
    threads: dict[tuple[str, str], list[list[str]]]
    """By chat service and task, the bot's posts under each of its cards."""
    jira_comments: list[str]
    logs: str


async def read_outcome(crew, cluster, faults):
    owner, writes = crew.owner, crew.history.writes
    tasks = {task["id"]: task for task in await owner.items("/tasks")}
    commented = {
        write.answer.get("task_id") for write in writes if write.verb in ("comments", "ask", "fail")
    }
    unread = list(tasks.values())

    async def read():
        while unread:
            task = unread.pop()
            wanted = {
                "submissions": True,
                "comments": task["id"] in commented,
                "leases": task["status"] != "done",
            }
            for part, is_wanted in wanted.items():
                task[part] = await owner.items(f"/tasks/{task['id']}/{part}") if is_wanted else []

    await asyncio.gather(*(read() for _ in range(READERS)))
    return Outcome(
        writes=writes,
        undecided=crew.history.undecided,
        faults=faults,
        caps=crew.caps,
        said_in_chat={
            (talk.service.kind, task_id): said
            for talk in crew.talks
            for task_id, said in talk.said.items()
        },
        tasks=tasks,
        claimed=[
            one["data"]["lease_id"] for one in await owner.items("/audit", kind="run.claimed")
        ],
        proposals=await owner.items("/proposals"),
        threads={
            (talk.service.kind, task["id"]): talk.threads(task)
            for talk in crew.talks
            for task in tasks.values()
            if task["key"].startswith("TALK-")
        },
        jira_comments=[
            json.dumps(comment["body"])
            for issue in crew.jira.issues.values()
            for comment in issue.comments
        ],
        logs="".join(hub.log.read_text() for hub in cluster.hubs),
    )
