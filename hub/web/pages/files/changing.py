"""The forms that change Work Files, and a task's attachments."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

from aiohttp import web

from hub.control_plane.access import editable_task, require_member
from hub.control_plane.actors import Actor
from hub.control_plane.files import attachments, formats, grants, queries, saving, trash, tree
from hub.control_plane.files.blobs import Blobs
from hub.control_plane.files.reach import is_enabled, of_person, view
from hub.control_plane.files.uploads import FileUpload, Upload, VersionUpload
from hub.errors import HubError, Invalid
from hub.protocol.files import (
    MAX_FILE_BYTES,
    Destination,
    FileChange,
    FileView,
    NewAttachment,
    NewFolder,
    NewVersion,
    Reversion,
)
from hub.protocol.wording import plural
from hub.store.tables.tasks import Task
from hub.store.transaction import Db
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()

MAX_FORM_BYTES = 5 * MAX_FILE_BYTES
MAX_PROBLEMS_SHOWN = 5
OFFERED_FILES = 200


async def _chunks(chosen: web.FileField) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(chosen.file.read, 2**20):
        yield chunk


async def _save(visit: Visit, chosen: web.FileField, upload: Upload) -> FileView:
    blobs = visit.hub.service(Blobs)
    async with blobs.receive(visit.actor.org_id, _chunks(chosen), upload.admit) as content:
        return await visit.write(lambda tx, _: upload.save(tx, content))


async def _save_each(visit: Visit, upload_for: Callable[[str], Upload]) -> str:
    """One refused file doesn't cost the others. Returns what to tell the person."""
    require_member(visit.actor)
    saved: list[FileView] = []
    problems: list[str] = []
    for chosen in visit.files.getall("file", []):
        try:
            saved.append(await _save(visit, chosen, upload_for(chosen.filename)))
        except HubError as error:
            named = chosen.filename in error.detail
            problems.append(error.detail if named else f"{chosen.filename}: {error.detail}")
    if len(saved) == 1:
        outcome = f"Saved {saved[0].name} as version {saved[0].version}."
    else:
        outcome = f"Saved {plural(len(saved), 'file')}."
    if problems or not saved:
        shown = problems[:MAX_PROBLEMS_SHOWN] or ["Choose a file."]
        if more := len(problems[MAX_PROBLEMS_SHOWN:]):
            shown.append(f"{more:,} more could not be saved.")
        raise Invalid(" ".join([outcome, *shown] if saved else shown), field="file")
    return outcome


def _new_files(visit: Visit, task_id: str | None = None) -> Callable[[str], Upload]:
    own = of_person(visit.actor)
    return lambda name: FileUpload(lambda _: own, visit.form(Destination, name=name), task_id)


@pages.post("/files", max_bytes=MAX_FORM_BYTES)
async def upload(visit: Visit) -> web.Response:
    return visit.back("/files", await _save_each(visit, _new_files(visit)))


@pages.post("/files/{file}/versions", max_bytes=MAX_FORM_BYTES)
async def upload_version(visit: Visit) -> web.Response:
    own, file_id = of_person(visit.actor), visit.params["file"]
    file = await visit.read(lambda db, _: queries.get_file(db, own, file_id))
    base_version = visit.form(NewVersion).base_version

    def upload_for(name: str) -> Upload:
        if formats.ending(name) != formats.ending(file.name):
            raise Invalid(f"{name} is another kind of file than {file.name}.")
        return VersionUpload(lambda _: own, file_id, base_version)

    return visit.done(f"/files/{file.id}", await _save_each(visit, upload_for))


@pages.post("/files/folders")
async def create_folder(visit: Visit) -> web.Response:
    folder = await visit.write(tree.create_folder, visit.form(NewFolder))
    return visit.done(f"/files/{folder.id}")


@pages.post("/files/{file}/edit")
async def edit(visit: Visit) -> web.Response:
    own, change = of_person(visit.actor), visit.changes(FileChange)
    entry = await visit.write(
        lambda tx, _: tree.change_entry(tx, own, visit.params["file"], change)
    )
    return visit.back(f"/files/{entry.id}", "Saved.")


@pages.post("/files/{file}/revert")
async def revert(visit: Visit) -> web.Response:
    own, number = of_person(visit.actor), visit.form(Reversion).version
    file = await visit.write(lambda tx, _: saving.revert(tx, own, visit.params["file"], number))
    return visit.done(f"/files/{file.id}", f"Version {number} is back, as version {file.version}.")


@pages.post("/files/{file}/trash")
async def put_in_trash(visit: Visit) -> web.Response:
    own, file_id = of_person(visit.actor), visit.params["file"]
    await visit.write(lambda tx, _: trash.trash(tx, own, file_id))
    entry = await visit.read(lambda db, _: queries.get_file(db, own, file_id))
    folder = await visit.read(lambda db, actor: tree.entry_at(db, actor.id, entry.folder or ""))
    return visit.done(
        f"/files/{folder.id}" if folder else "/files", f"{entry.name} is in the trash."
    )


@pages.post("/files/{file}/restore")
async def restore(visit: Visit) -> web.Response:
    entry = await visit.write(trash.restore, visit.params["file"])
    return visit.back("/files/trash", f"Restored {entry.name}.")


@pages.post("/files/{file}/delete")
async def delete_for_good(visit: Visit) -> web.Response:
    await visit.write(trash.delete_for_good, visit.params["file"])
    return visit.done("/files/trash", "Deleted for good.")


@pages.post("/files/empty-trash")
async def empty_trash(visit: Visit) -> web.Response:
    await visit.write(trash.empty_trash)
    return visit.done("/files/trash", "The trash is empty.")


@pages.post("/files/access/{agent}")
async def set_access(visit: Visit) -> web.Response:
    full_access = visit.posted.get("full_access") == "true"
    agent = await visit.write(grants.set_access, visit.params["agent"], full_access)
    access = "full access" if full_access else "the usual access"
    return visit.done("/files/access", f"{agent.name} now has {access}.")


@pages.panel("task", "files/attachments.html", order=40)
async def attachments_panel(visit: Visit, task: Task) -> dict[str, Any] | None:
    def load(db: Db, actor: Actor) -> dict[str, Any] | None:
        if not is_enabled(db, actor.org_id):
            return None
        files = [view(of_person(actor), file) for file in attachments.attached_files(db, task.id)]
        if not files and not actor.may_write:
            return None
        attached = {file.id for file in files}
        recent = queries.recent_files(db, actor.id, OFFERED_FILES)
        return {
            "task": task,
            "files": files,
            "offered": [f for f in recent if f.id not in attached],
        }

    return await visit.read(load)


@pages.post("/tasks/{task}/files", max_bytes=MAX_FORM_BYTES)
async def upload_attachment(visit: Visit) -> web.Response:
    task = await visit.write(editable_task, visit.params["task"])
    return visit.back(f"/tasks/{task.key}", await _save_each(visit, _new_files(visit, task.id)))


@pages.post("/tasks/{task}/attachments")
async def attach(visit: Visit) -> web.Response:
    task = await visit.write(editable_task, visit.params["task"])
    file = await visit.write(attachments.attach, task.id, visit.form(NewAttachment).file_id)
    return visit.back(f"/tasks/{task.key}", f"Attached {file.name}.")


@pages.post("/tasks/{task}/attachments/{file}/remove")
async def detach(visit: Visit) -> web.Response:
    await visit.write(attachments.detach, visit.params["task"], visit.params["file"])
    return visit.back("/", "Removed from the task.")
