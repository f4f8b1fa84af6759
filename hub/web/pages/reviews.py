"""Work that waits for a person, each submission's evidence, and the decision."""

from aiohttp import web

from hub.chat.markup import plain_text
from hub.connectors.backlog.offers import prepare_accept
from hub.control_plane.access import visible_project, visible_task
from hub.control_plane.overviews import count_reviews, failed_checks, waiting_reviews
from hub.control_plane.tasks.instructions import on_older_instructions
from hub.control_plane.tasks.reviews import get_submission, review_task
from hub.protocol.backlog import AcceptWithJira
from hub.protocol.base import PageQuery
from hub.protocol.tasks import Review
from hub.web.directory import load_directory
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()
pages.nav(
    "Reviews", "/reviews", icon="review", group="work", order=30, key="g r", count=count_reviews
)


@pages.get("/reviews")
async def reviews_page(visit: Visit) -> web.Response:
    reviews, cursor = await visit.read(waiting_reviews, visit.filters(PageQuery))
    task_ids = [task.id for task, _, _ in reviews]
    return await visit.render(
        "reviews/list.html",
        reviews=[(task, made, plain_text(opening or "")) for task, made, opening in reviews],
        failed=await visit.read(lambda db, _: failed_checks(db, task_ids)),
        on_older_instructions=on_older_instructions,
        cursor=cursor,
        directory=await visit.read(load_directory),
    )


@pages.get("/reviews/next")
async def next_review(visit: Visit) -> web.Response:
    """The one after the task named by `cursor`, or else the first."""
    after = visit.filters(PageQuery, limit=1)
    for query in (after, PageQuery(limit=1)):
        reviews, _ = await visit.read(waiting_reviews, query)
        if reviews and reviews[0][0].id != after.cursor:
            return visit.done(f"/tasks/{reviews[0][0].key}")
    return visit.done("/reviews")


@pages.get("/submissions/{submission}")
async def submission_page(visit: Visit) -> web.Response:
    submission = await visit.read(get_submission, visit.params["submission"])
    task = await visit.read(visible_task, submission.task_id)
    project = await visit.read(visible_project, task.project_id)
    return await visit.render(
        "reviews/submission.html",
        submission=submission,
        submission_panels=await visit.panels("submission", submission),
        task=task,
        project=project,
        section=f"/projects/{project.key}",
        directory=await visit.read(load_directory),
    )


@pages.post("/tasks/{task}/review")
async def decide(visit: Visit) -> web.Response:
    if visit.posted.get("decision") == "accept_with_jira":
        return await _accept_with_jira(visit)
    review = visit.form(Review, **_without_a_suggestion(visit))
    task = await visit.write(review_task, visit.params["task"], review)
    outcome = "Accepted" if review.decision == "accept" else "Returned"
    return visit.done(_after_deciding(visit, task.key), f"{outcome} {task.key}.")


def _after_deciding(visit: Visit, key: str) -> str:
    return "/inbox" if visit.posted.get("_page") == "/inbox" else f"/tasks/{key}"


def _without_a_suggestion(visit: Visit) -> dict[str, None]:
    """Feedback that the page filled in for a return is not what someone who accepts has said."""
    posted = visit.posted
    untouched = posted.get("feedback", "").split() == posted.get("suggested_feedback", "").split()
    return {"feedback": None} if untouched and posted.get("decision") != "return" else {}


async def _accept_with_jira(visit: Visit) -> web.Response:
    task = await visit.read(visible_task, visit.params["task"])
    accept = await prepare_accept(
        visit.hub, visit.actor, task.id, visit.form(AcceptWithJira, **_without_a_suggestion(visit))
    )
    approved = await visit.hub.store.write(accept)
    sending = " hub is updating Jira." if approved.items else ""
    return visit.done(_after_deciding(visit, task.key), f"Accepted {task.key}.{sending}")
