"""`hub tasks`: the daily verbs, through a hub's API."""

import json
import sys
from collections.abc import Callable
from functools import wraps
from itertools import islice
from typing import Any
from urllib.parse import quote

import click

from hub.cli import _task_text as text
from hub.cli._api import PAGE_SIZE, Json, Refused, ask, items, url_option
from hub.cli._terminal import one_line
from hub.protocol.pasted import bare_email, saved_text, task_key, typed_moment, unwrapped

Verb = Callable[..., tuple[Any, Callable[[], str]]]


@click.group("tasks")
def command() -> None:
    """Create, list, show, comment on, review and stop tasks. Needs HUB_URL and HUB_TOKEN."""


def _verb(name: str) -> Callable[[Verb], click.Command]:
    """A verb returns its answer for scripts, and a function that words it for people."""

    def declare(verb: Verb) -> click.Command:
        @wraps(verb)
        def run(as_json: bool, **given: Any) -> None:
            try:
                answer, words = verb(**given)
            except Refused as refusal:
                if as_json:
                    click.echo(json.dumps(refusal.problem))
                raise
            shown = json.dumps(answer) if as_json else words()
            click.echo(shown.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))

        as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
        return command.command(name)(url_option(as_json(run)))

    return declare


def _path(key: str) -> str:
    return f"/tasks/{quote(task_key(key) or key.strip(), safe='', errors='replace')}"


def _typed(value: str | None) -> str | None:
    if value != "-":
        return value
    try:
        return saved_text(sys.stdin.buffer.read()).replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise click.UsageError("Standard input is not UTF-8 text.") from None


def _names(url: str) -> text.Names:
    people = {each["id"]: each["name"] for each in items(url, "/people")}
    return people | {each["id"]: f"@{each['handle']}" for each in items(url, "/agents")}


def _find(url: str, path: str, field: str, wanted: str | None) -> str | None:
    """The id of the person or agent that was named."""
    if wanted is None:
        return None
    name = unwrapped(wanted).removeprefix("@").casefold()
    name = bare_email(name) if "@" in name else name
    if (path, name) == ("/people", "me"):
        return str(ask(url, "GET", "/me")["id"])
    rows = list(items(url, path))
    found = [each["id"] for each in rows if name in (each["id"], each[field])]
    found = found or [each["id"] for each in rows if name == each["name"].casefold()]
    if len(found) != 1:
        how = "Several are" if found else "Nobody is"
        detail = f"{how} called {wanted}. Give the {field}."
        raise Refused(detail, {"code": "not_found", "detail": detail})
    return str(found[0])


def _due(typed: str | None) -> str | None:
    """In this computer's zone, unless it names one. The hub words what is wrong with the rest."""
    try:
        moment = typed_moment(typed or "", None)
        return moment.astimezone().isoformat() if moment else typed
    except (ValueError, OverflowError):
        return typed


@_verb("create")
@click.argument("title")
@click.option("-p", "--project", required=True, envvar="HUB_PROJECT", show_envvar=True)
@click.option("-d", "--description", help="Markdown, or - to read it from standard input.")
@click.option("-a", "--agent", help="A handle, or automatic. Outside Backlog, it starts at once.")
@click.option("--accountable", help="An e-mail address or a name. You, if left out.")
@click.option("-s", "--status", help="backlog, todo (the default) or in-progress.")
@click.option("--priority", help="urgent, high, medium (the default) or low.")
@click.option("-l", "--label", "labels", multiple=True, help="Repeat it for several.")
@click.option("--due", help="Such as 2030-01-31, or 2030-01-31T17:00.")
@click.option("--parent", "parent_id", metavar="KEY", help="Make it a subtask.")
def create(url: str, project: str, agent: str | None, **given: Any) -> Any:
    """Create a task."""
    is_automatic = (agent or "").lower() == "automatic"
    looked_up = {
        "project_id": project,
        "description": _typed(given.pop("description")),
        "due_at": _due(given.pop("due")),
        "agent_id": agent if is_automatic else _find(url, "/agents", "handle", agent),
        "accountable_id": _find(url, "/people", "email", given.pop("accountable")),
    }
    task = ask(url, "POST", "/tasks", given | looked_up)
    return task, lambda: f"{text.headline(task)}\n{one_line(url + _path(task['key']))}"


@_verb("list")
@click.argument("words", nargs=-1)
@click.option("-p", "--project", "project_id", envvar="HUB_PROJECT", show_envvar=True)
@click.option("-s", "--status", help="Such as todo, in-progress or in-review.")
@click.option("-a", "--agent", help="A handle.")
@click.option("--accountable", help="An e-mail address, a name, or me.")
@click.option("--priority")
@click.option("-l", "--label")
@click.option("-f", "--filter", "filters", multiple=True, help="Such as no:agent or -label:bug.")
@click.option("--archived", is_flag=True, help="List the archive instead.")
@click.option("-n", "--limit", type=click.IntRange(0), help="0 for all. 50, or all with --json.")
def list_tasks(url: str, words: tuple[str, ...], limit: int | None, **given: Any) -> Any:
    """List tasks, newest first. WORDS are searched for."""
    if limit is None:
        limit = 0 if click.get_current_context().params["as_json"] else 50
    given["agent_id"] = _find(url, "/agents", "handle", given.pop("agent"))
    given["accountable_id"] = _find(url, "/people", "email", given.pop("accountable"))
    given["filters"] = " ".join(given["filters"]) or None
    page_size = limit + 1 if 0 < limit < PAGE_SIZE else PAGE_SIZE
    found = items(url, "/tasks", q=" ".join(words), newest_first=True, limit=page_size, **given)
    tasks = list(islice(found, limit or None))

    def table() -> str:
        if next(found, None):
            click.echo(f"These are the newest {limit}. Use --limit 0 for all.", err=True)
        if not tasks and any(":" in word for word in (*words, given["label"] or "")):
            return "No tasks match. Give a filter as an option: --filter status:todo."
        return text.task_table(tasks, _names(url)) if tasks else "No tasks match."

    return tasks, table


@_verb("show")
@click.argument("key")
def show(url: str, key: str) -> Any:
    """Show a task and its thread."""
    task = ask(url, "GET", _path(key))
    comments = list(items(url, f"{_path(key)}/comments"))
    address = url + _path(task["key"])
    return task | {"comments": comments}, lambda: text.task_page(
        task, comments, _names(url), address
    )


@_verb("comment")
@click.argument("key")
@click.argument("body", metavar="TEXT")
def comment(url: str, key: str, body: str) -> Any:
    """Comment on a task. With - as TEXT, it is read from standard input."""
    made = ask(url, "POST", f"{_path(key)}/comments", {"body": _typed(body)})
    return made, lambda: one_line(f"Commented on {key}.")


@_verb("review")
@click.argument("key")
@click.option("--accept", is_flag=True, help="Accept the work, which makes the task Done.")
@click.option(
    "--return", "feedback", metavar="FEEDBACK", help="Send it back; - reads standard input."
)
@click.option("--submission", metavar="ID", help="Decide only if this is still the one waiting.")
@click.option("--diff", is_flag=True, help="Show the diff too.")
def review(
    url: str, key: str, accept: bool, feedback: str | None, submission: str | None, diff: bool
) -> Any:
    """Show what was submitted, or decide on it."""
    if accept and feedback is not None:
        raise click.UsageError("Give --accept or --return, not both.")
    if accept or feedback is not None:
        decision = {"decision": "accept" if accept else "return", "feedback": _typed(feedback)}
        task = ask(url, "POST", f"{_path(key)}/review", decision | {"submission_id": submission})
        return task, lambda: text.headline(task)
    task = ask(url, "GET", _path(key))
    latest: Json | None = None
    if task["submission_id"]:
        path = f"/submissions/{task['submission_id']}"
        latest = ask(url, "GET", path) | {"assessment": ask(url, "GET", f"{path}/assessment")}
    return task | {"submission": latest}, lambda: text.submission_page(task, latest, diff)


@_verb("stop")
@click.argument("key")
def stop(url: str, key: str) -> Any:
    """Stop the agent's run, and return the task to To do."""
    task = ask(url, "POST", f"{_path(key)}/stop")
    return task, lambda: text.headline(task)
