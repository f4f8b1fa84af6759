"""Tasks, outcomes and the audit log as files. Each is read a page at a time, as its list is."""

import asyncio
import codecs
import pickle
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from aiohttp import web
from pydantic_core import to_json
from sqlalchemy import select

from hub.connectors.convert.pool import converter
from hub.connectors.spreadsheets.vocabulary import IN_UTC
from hub.connectors.spreadsheets.writing import Row, csv_lines, write_xlsx
from hub.control_plane import access
from hub.control_plane.actors import Actor
from hub.control_plane.audit import list_audit
from hub.control_plane.events import record
from hub.control_plane.hub import Hub
from hub.control_plane.routing.history import list_outcomes
from hub.control_plane.tasks.queries import find_tasks
from hub.errors import TooLarge
from hub.protocol.transfer import AuditExport, OutcomeExport, TaskExport
from hub.protocol.words import STATUS_NAMES
from hub.store.statements import among, sql
from hub.store.tables.agents import Agent
from hub.store.tables.people import Person
from hub.store.tables.tasks import Task
from hub.store.transaction import Db

PAGE_ROWS = 500
MAX_ROWS = {"csv": 1_000_000, "xlsx": 200_000}
_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

_PEOPLE = sql(select(Person.id, Person.name, Person.email).where(among(Person.id, "ids")))
_AGENTS = sql(select(Agent.id, Agent.name).where(among(Agent.id, "ids")))
_TASKS = sql(select(Task.id, Task.key, Task.title, Task.project_id).where(among(Task.id, "ids")))

Batch = tuple[list[Row], str | None]


class Export(NamedTuple):
    name: str
    headings: str
    page: Callable[[Db, Actor, Any], Batch]


def _by_id(db: Db, statement: Any, ids: list[str | None]) -> dict[str | None, Any]:
    return {row[0]: row[1:] for row in db.all(statement, ids=list(set(filter(None, ids))))}


def _listed(items: list[str]) -> str:
    quoted = ('"' + each.replace('"', '""') + '"' for each in items)
    return ", ".join(q if re.search('[,;"]', i) else i for i, q in zip(items, quoted, strict=True))


def _tasks(db: Db, actor: Actor, query: TaskExport) -> Batch:
    tasks, cursor = find_tasks(db, actor, query)
    people = _by_id(db, _PEOPLE, [task.accountable_id for task in tasks])
    agents = _by_id(db, _AGENTS, [task.agent_id for task in tasks])
    linked = _by_id(db, _TASKS, [each for t in tasks for each in (t.parent_id, *t.blocked_by)])
    visible = {
        p for p in {row[2] for row in linked.values()} if access.may_see_project(db, actor, p)
    }
    keys = {task_id: row[0] for task_id, row in linked.items() if row[2] in visible}
    rows: list[Row] = [
        (
            *(task.key, task.title, STATUS_NAMES[task.status], task.priority.capitalize()),
            *(_listed(task.labels), task.due_at, *people[task.accountable_id]),
            *(agents.get(task.agent_id, [None])[0], keys.get(task.parent_id)),
            ", ".join(keys[each] for each in task.blocked_by if each in keys),
            *(task.description, task.agent_instructions, task.review_instructions),
            *(task.required_evidence, task.created_at, task.updated_at, task.id),
        )
        for task in tasks
    ]
    return rows, cursor


def _outcomes(db: Db, actor: Actor, query: OutcomeExport) -> Batch:
    project = access.visible_project(db, actor, query.project_id) if query.project_id else None
    page = list_outcomes(db, actor, query)
    agents = _by_id(db, _AGENTS, [each.agent_id for each in page.items])
    tasks = _by_id(db, _TASKS, [each.task_id for each in page.items])
    rows: list[Row] = [
        (
            *(each.created_at, each.task_key, tasks[each.task_id][1]),
            *(agents[each.agent_id][0], each.kind, each.result, each.credit, each.caveats),
            *(each.seconds and round(each.seconds, 1), each.details.get("reviewer")),
        )
        for each in page.items
        if project is None or tasks[each.task_id][2] == project.id
    ]
    return rows, page.next


def _audit(db: Db, actor: Actor, query: AuditExport) -> Batch:
    page = list_audit(db, actor, query)
    tasks = _by_id(db, _TASKS, [each.task_id for each in page.items])
    rows: list[Row] = [
        (
            *(each.created_at, each.actor_name, each.actor_kind, each.actor_id, each.kind),
            *(tasks.get(each.task_id, [each.task_id])[0], to_json(each.data).decode(), each.id),
            ", ".join(f"{name} ({row_id})" for row_id, name in each.names.items()),
        )
        for each in page.items
    ]
    return rows, page.next


TASKS = Export(
    "tasks",
    f"Key,Title,Status,Priority,Labels,Due{IN_UTC},Accountable,Accountable email,Agent,Parent,"
    "Blocked by,Description,Agent instructions,Review instructions,Required evidence,"
    f"Created{IN_UTC},Updated{IN_UTC},Hub ID",
    _tasks,
)
OUTCOMES = Export(
    "outcomes",
    f"When{IN_UTC},Task,Title,Agent,Kind,Result,Credit,Caveats,Seconds,Reviewer",
    _outcomes,
)
AUDIT = Export(
    "audit", f"When{IN_UTC},Who,Kind of actor,Actor ID,What,Task,Details,ID,Names", _audit
)


class Exports:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._at_once = asyncio.Semaphore(2)

    async def send(
        self,
        request: web.Request,
        actor: Actor,
        export: Export,
        query: TaskExport | OutcomeExport | AuditExport,
    ) -> web.StreamResponse:
        """The file is finished before its first byte leaves, so that none is cut short unseen."""
        name = f"{export.name}-{self._hub.clock():%Y-%m-%d}.{query.format}"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            async with self._at_once:
                count = await self._write(path, actor, export, query)
            given = query.model_dump(mode="json", exclude_defaults=True)
            about = {"what": export.name, "rows": count, "filters": given}
            await self._hub.store.write(lambda tx: record(tx, actor, "export.made", **about))
            response = web.StreamResponse(
                headers={
                    "Content-Type": _MEDIA_TYPES[query.format],
                    "Content-Length": str(path.stat().st_size),
                    "Content-Disposition": f'attachment; filename="{name}"',
                    "X-Content-Type-Options": "nosniff",
                    "Cache-Control": "no-store",
                }
            )
            with path.open("rb") as file, suppress(ConnectionError):
                await response.prepare(request)
                while chunk := file.read(2**18):
                    await response.write(chunk)
        return response

    async def _write(
        self,
        path: Path,
        actor: Actor,
        export: Export,
        query: TaskExport | OutcomeExport | AuditExport,
    ) -> int:
        is_csv, headings = query.format == "csv", export.headings.split(",")
        spool, count = path if is_csv else path.with_suffix(".rows"), 0
        cursor: str | None = ""
        with spool.open("wb") as file:
            if is_csv:  # Excel takes a file for UTF-8 only by this mark.
                file.write(codecs.BOM_UTF8 + csv_lines([headings]))

            def add_page(db: Db, after: str) -> tuple[bytes, int, str | None]:
                paged = query.model_copy(update={"cursor": after, "limit": PAGE_ROWS})
                rows, following = export.page(db, actor, paged)
                return csv_lines(rows) if is_csv else pickle.dumps(rows), len(rows), following

            while cursor is not None:
                data, more, cursor = await self._hub.store.read_long(
                    partial(add_page, after=cursor)
                )
                file.write(data)
                if (count := count + more) > MAX_ROWS[query.format]:
                    raise TooLarge(
                        f"An export takes at most {MAX_ROWS['xlsx']:,} rows as XLSX, and "
                        f"{MAX_ROWS['csv']:,} as CSV. Narrow it with filters."
                    )
        if not is_csv:
            await converter.run(write_xlsx, spool, path, export.name.capitalize(), headings)
        return count
