"""A workspace's folders, its trash, and each file's own page."""

import re
from typing import Any

from aiohttp import web

from hub.connectors.work_files import WorkFiles
from hub.control_plane.actors import Actor
from hub.control_plane.files import attachments, grants, paths, queries, reach, saving, tree
from hub.control_plane.files.blobs import Blobs
from hub.control_plane.files.downloads import download
from hub.errors import HubError
from hub.protocol.base import MAX_PAGE_SIZE, PageQuery
from hub.protocol.files import FileQuery, VersionQuery
from hub.store.tables.files import WorkFile
from hub.store.transaction import Db
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()
pages.nav("Files", "/files", icon="file", group="work", order=50, key="g f")

ROWS_PER_PAGE = 200
# Browsers draw these. In an <img>, an SVG runs no script and loads nothing.
_DRAWN = {f"image/{kind}" for kind in ("jpeg", "png", "gif", "webp", "bmp", "avif", "svg+xml")}


def _natural_order(entry: WorkFile) -> tuple[bool, list[str]]:
    """Folders first, and "part 2" before "part 10"."""
    parts = re.split(r"(\d+)", entry.name.casefold())
    return not entry.is_folder, [part.zfill(20) if part.isdigit() else part for part in parts]


def _trail(db: Db, actor: Actor, entry: WorkFile | None) -> list[tuple[str, str]]:
    trail = [("Files", "/files")]
    if entry and entry.owner_id == actor.id and entry.folder:
        names = entry.folder.split("/")
        for depth in range(1, len(names) + 1):
            if folder := tree.entry_at(db, actor.id, "/".join(names[:depth])):
                trail.append((folder.name, f"/files/{folder.id}"))
    return trail


async def _listing(visit: Visit, folder: WorkFile | None, *, trashed: bool = False) -> web.Response:
    asked = visit.filters(FileQuery, trashed=trashed, cursor="")
    is_filtered = bool(asked.search.strip() or asked.role)
    path = paths.path_of(folder) if folder else ""
    query = asked.model_copy(update={"folder": None if is_filtered or trashed else path})
    start = visit.number("cursor")

    def load(db: Db) -> dict[str, Any]:
        actor = visit.actor
        entries = queries.all_matching(db, reach.of_person(actor), query)
        if folder and is_filtered:
            entries = [each for each in entries if each.path_key.startswith(f"{folder.path_key}/")]
        return {
            "entries": sorted(entries, key=_natural_order)[start : start + ROWS_PER_PAGE],
            "cursor": start + ROWS_PER_PAGE if len(entries) > start + ROWS_PER_PAGE else None,
            "trail": _trail(db, actor, folder),
            "folders": queries.folder_paths(db, actor.id),
            "used": saving.bytes_used(db, actor.id),
        }

    return await visit.render(
        "files/trash.html" if trashed else "files/folder.html",
        **await visit.hub.store.read_long(load),
        folder=folder,
        path=path,
        query=query,
        is_filtered=is_filtered,
        kept_days=reach.KEPT_FOR.days,
    )


@pages.get("/files")
async def workspace(visit: Visit) -> web.Response:
    return await _listing(visit, None)


@pages.get("/files/trash")
async def trash_can(visit: Visit) -> web.Response:
    return await _listing(visit, None, trashed=True)


@pages.get("/files/access")
async def agent_access(visit: Visit) -> web.Response:
    agents = await visit.read(grants.list_access, visit.filters(PageQuery, limit=MAX_PAGE_SIZE))
    return await visit.render("files/access.html", agents=agents)


@pages.get("/files/{file}")
async def file_or_folder(visit: Visit) -> web.Response:
    own = reach.of_person(visit.actor)
    file = await visit.read(lambda db, _: reach.readable(db, own, visit.params["file"]))
    if file.is_folder:
        return visit.done("/files/trash") if file.trashed_at else await _listing(visit, file)
    page = visit.filters(PageQuery, limit=20)

    def load(db: Db, actor: Actor) -> dict[str, Any]:
        return {
            "versions": queries.list_versions(db, own, file.id, page),
            "tasks": attachments.tasks_with(db, actor, file),
            "trail": _trail(db, actor, file),
            "folders": queries.folder_paths(db, actor.id),
        }

    preview = problem = None
    if not file.media_type.startswith("image/"):
        try:
            preview = await visit.hub.service(WorkFiles).preview(visit.actor, file.id)
        except HubError as error:
            problem = error
    return await visit.render(
        "files/file.html",
        **await visit.read(load),
        file=reach.view(own, file),
        is_drawn=file.media_type in _DRAWN,
        preview=preview,
        problem=problem,
    )


@pages.get("/files/{file}/content", repeatable=False)
async def content(visit: Visit) -> web.StreamResponse:
    own, number = reach.of_person(visit.actor), visit.filters(VersionQuery).version
    found = await visit.read(
        lambda db, _: queries.name_and_version(db, own, visit.params["file"], number)
    )
    return await download(
        visit.request, visit.hub.service(Blobs), *found, open_pdf="open" in visit.query
    )
