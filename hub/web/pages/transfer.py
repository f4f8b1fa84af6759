"""Importing tasks from a spreadsheet, and exporting to one."""

import asyncio
from typing import Any

from aiohttp import web

from hub.connectors.spreadsheets import exports, imports
from hub.connectors.spreadsheets.exports import Exports
from hub.connectors.spreadsheets.imports import Imports
from hub.connectors.spreadsheets.vocabulary import HEADINGS
from hub.control_plane.access import require_member, visible_project
from hub.errors import Invalid
from hub.protocol.transfer import (
    MAX_IMPORT_BYTES,
    AuditExport,
    ImportOptions,
    ImportUpload,
    ImportView,
    OutcomeExport,
    TaskExport,
)
from hub.store.tables.people import Project
from hub.web import forms
from hub.web.edits import edited
from hub.web.pages.organization import audit_period
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()

_OPTIONS = ("sheet", "date_order", "time_zone")


@pages.get("/transfer")
async def transfer_page(visit: Visit) -> web.Response:
    wanted = visit.query.get("project_id")
    project = await visit.read(visible_project, wanted) if wanted else None
    return await visit.render("transfer/start.html", project=project, section="/projects")


@pages.panel("project", "transfer/project.html", order=90)
async def project_panel(visit: Visit, project: Project) -> dict[str, Any]:
    return {"project": project}


@pages.post("/imports", max_bytes=MAX_IMPORT_BYTES + 100_000)
async def upload(visit: Visit) -> web.Response:
    require_member(visit.actor)
    if (file := visit.files.get("file")) is None:
        raise Invalid("Choose a file.", field="file")
    given = visit.form(ImportUpload, name=file.filename[-200:], time_zone=str(visit.zone))
    with file.file as content:
        data = await asyncio.to_thread(content.read)
    project_id = visit.posted.get("project_id", "")
    save = await visit.hub.service(Imports).upload(visit.actor, project_id, given, data)
    return visit.done(f"/imports/{(await visit.hub.store.write(save)).id}")


@pages.get("/imports/{import}")
async def import_page(visit: Visit) -> web.Response:
    job = ImportView.model_validate(await visit.read(imports.get_import, visit.params["import"]))
    project = await visit.read(visible_project, job.project_id)
    return await visit.render(
        "transfer/import.html", job=job, project=project, fields=HEADINGS, section="/projects"
    )


@pages.post("/imports/{import}/options")
async def choose(visit: Visit) -> web.Response:
    job, posted = await visit.read(imports.get_import, visit.params["import"]), visit.posted
    changed = edited(posted)
    values = job.options | {name: posted.get(name) or None for name in ("sheet", "date_order")}
    values["time_zone"] = posted.get("time_zone") or "UTC"
    columns = {name: changed[f"column.{name}"] for name in HEADINGS if f"column.{name}" in changed}
    is_same_sheet = values["sheet"] == job.options["sheet"]
    values["columns"] = job.options["columns"] | columns if is_same_sheet else {}
    for kind in ("statuses", "priorities"):
        named = enumerate(posted.getall(kind, []))
        values[kind] = {word: means for at, word in named if (means := posted.get(f"{kind}.{at}"))}
    options = forms.validate(ImportOptions, values)
    await visit.hub.store.write(
        await visit.hub.service(Imports).choose(visit.actor, job.id, options)
    )
    return visit.done(
        f"/imports/{job.id}", "The preview has your changes. Nothing is imported yet."
    )


@pages.post("/imports/{import}/start")
async def start(visit: Visit) -> web.StreamResponse:
    if any("." in name or name in _OPTIONS for name in edited(visit.posted)):
        return await choose(visit)  # What is imported must be what was previewed.
    job = await visit.write(imports.start_import, visit.params["import"])
    return visit.done(f"/imports/{job.id}")


@pages.post("/imports/{import}/discard")
async def discard(visit: Visit) -> web.Response:
    await visit.hub.service(Imports).discard(visit.actor, visit.params["import"])
    return visit.done("/transfer")


@pages.get("/exports/tasks", repeatable=False)
async def export_tasks(visit: Visit) -> web.StreamResponse:
    send = visit.hub.service(Exports).send
    return await send(visit.request, visit.actor, exports.TASKS, visit.filters(TaskExport))


@pages.get("/exports/outcomes", repeatable=False)
async def export_outcomes(visit: Visit) -> web.StreamResponse:
    send = visit.hub.service(Exports).send
    return await send(visit.request, visit.actor, exports.OUTCOMES, visit.filters(OutcomeExport))


@pages.get("/exports/audit", audience="admin", repeatable=False)
async def export_audit_log(visit: Visit) -> web.StreamResponse:
    query = visit.filters(AuditExport, **audit_period(visit))
    return await visit.hub.service(Exports).send(visit.request, visit.actor, exports.AUDIT, query)
