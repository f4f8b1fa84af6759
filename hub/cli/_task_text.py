"""Tasks, threads and submissions, laid out for people."""

from datetime import datetime

from hub.cli._api import Json
from hub.cli._terminal import one_line, quoted, table
from hub.protocol.words import STATUS_NAMES

Names = dict[str, str]

_TEXTS = ("description", "agent_instructions", "review_instructions", "required_evidence")


def _local(moment: str | None, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return f"{datetime.fromisoformat(moment).astimezone():{pattern}}" if moment else ""


def _state(task: Json) -> str:
    state: str = task["execution"]["state"]
    return "" if state == "idle" else state.replace("_", " ")


def _agent(task: Json, names: Names) -> str:
    return names.get(task["agent_id"], "automatic" if task["automatic"] else "")


def headline(task: Json) -> str:
    standing = ", ".join(filter(None, (STATUS_NAMES[task["status"]], _state(task))))
    return one_line(f"{task['key']} ({standing}) {task['title']}")


def task_table(tasks: list[Json], names: Names) -> str:
    rows = [
        (
            *(task["key"], STATUS_NAMES[task["status"]], task["priority"], _state(task)),
            *(_agent(task, names) or names.get(task["accountable_id"], ""), task["title"]),
        )
        for task in tasks
    ]
    return table(("KEY", "STATUS", "PRIORITY", "STATE", "WITH", "TITLE"), rows, widest=32)


def task_page(task: Json, comments: list[Json], names: Names, address: str) -> str:
    facts = {
        "Priority": task["priority"],
        "Accountable": names.get(task["accountable_id"], ""),
        "Agent": _agent(task, names),
        "Waiting": task["execution"]["reason"],
        "Labels": ", ".join(task["labels"]),
        "Due": _local(task["due_at"]),
        "Address": address,
    }
    parts = [
        headline(task),
        "\n".join(f"{name:<13}{one_line(value)}" for name, value in facts.items() if value),
        *(f"{n.replace('_', ' ').capitalize()}\n{quoted(task[n])}" for n in _TEXTS if task[n]),
    ]
    for each in comments:
        kind = "agent" if each["author_kind"] == "agent" else "by"
        head = f"{_local(each['created_at'])}  {each['kind']}, {kind} {each['author_name']}"
        parts.append(f"{one_line(head)}\n{quoted(each['body'])}")
    return "\n\n".join(parts)


def submission_page(task: Json, submission: Json | None, with_diff: bool) -> str:
    parts = [headline(task)]
    parts += [f"Asked\n{quoted(task['description'])}"] if task["description"] else []
    decide = f"hub tasks review {task['key']}"
    if submission:
        decide += f" --submission {submission['id']}"
        parts.append(
            f"Claimed in submission {submission['number']}\n{quoted(submission['comment'])}"
        )
        parts.append(_assessed(submission["assessment"]))
        parts += _observed(submission["evidence"], with_diff)
    else:
        parts.append("No agent has submitted work on it.")
    if task["status"] == "in_review":
        parts.append(one_line(f"To decide: {decide} --accept, or --return FEEDBACK"))
    return "\n\n".join(parts)


def _assessed(assessment: Json) -> str:
    grade = f"Grade {assessment['grade']}, {assessment['score']} of 100"
    return "\n".join([grade, *map(quoted, assessment["findings"])])


def _observed(evidence: Json | None, with_diff: bool) -> list[str]:
    if evidence is None:
        return ["Nothing was observed: the runtime sent no evidence."]
    results = {0: "passed", None: "timed out"}
    checks = [(results.get(c["exit_code"], "FAILED"), c["command"]) for c in evidence["checks"]]
    files = [(f"+{f['added']}", f"-{f['removed']}", f["path"]) for f in evidence["files"]]
    return [
        table(("RESULT", "CHECK"), checks) if checks else "No checks ran.",
        table(("ADDED", "REMOVED", "FILE"), files) if files else "No files changed.",
        *map(quoted, evidence["notes"]),
        *([quoted(evidence["diff"])] if with_diff and evidence["diff"] else []),
    ]
