"""What the comment box asks while someone types an @."""

from aiohttp import web

from hub.control_plane.access import require_member
from hub.control_plane.tasks.mentions import silent_in
from hub.orchestration.mentionables import list_mentionables
from hub.protocol.tasks import NewComment
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()


# A post, because a draft is too long and too private for an address. It changes nothing.
@pages.post("/tasks/{task}/mentions")
async def check_draft(visit: Visit) -> web.Response:
    mentionables = (await visit.read(list_mentionables, visit.params["task"])).items
    require_member(visit.actor)
    silent = silent_in(visit.form(NewComment).body, mentionables)
    return web.json_response(
        {
            "mentionables": [each.model_dump() for each in mentionables],
            "warnings": [f"{name} won't answer for now. {why}" for name, why in silent.items()],
        }
    )
