"""Review templates, documentation areas and orchestrators' rule sets."""

from typing import Any

from aiohttp import web

from hub.control_plane.access import owned
from hub.control_plane.actors import Actor
from hub.control_plane.orchestrators import rule_sets
from hub.control_plane.standards import built_in_template
from hub.orchestration.review import standards
from hub.protocol.base import MAX_PAGE_SIZE, PageQuery
from hub.protocol.orchestrators import NewRuleSet, Rules, RuleSetChange
from hub.protocol.reviews import CRITERIA, AreaChange, NewArea, NewTemplate, TemplateChange
from hub.store.tables.reviews import DocumentationArea, ReviewTemplate, RuleSet
from hub.store.transaction import Db, Tx
from hub.web.edits import edited, refuse_overwriting
from hub.web.routing import Pages
from hub.web.visit import Visit

HOME = "/review-rules"
TEMPLATES, AREAS, RULE_SETS = (f"{HOME}/{each}" for each in ("templates", "areas", "rule-sets"))

pages = Pages()
pages.nav("Review rules", HOME, icon="shield", group="agents", order=25)


def _everything(db: Db, actor: Actor) -> dict[str, Any]:
    query = PageQuery(limit=MAX_PAGE_SIZE)
    return {
        "templates": standards.list_templates(db, actor, query).items,
        "areas": standards.list_areas(db, actor, query).items,
        "rule_sets": rule_sets.list_rule_sets(db, actor, query).items,
    }


@pages.get(HOME)
async def review_rules_page(visit: Visit) -> web.Response:
    return await visit.render(
        "review_rules/list.html",
        built_in_template=built_in_template(),
        built_in_rules=Rules(),
        **await visit.read(_everything),
    )


async def _form(visit: Visit, template: str, model: type, blank: object) -> web.Response:
    """The form for the row that the address names, or for a new one."""
    row_id = visit.params["row"]
    row = blank if row_id == "new" else await visit.read(owned, model, row_id)
    return await visit.render(
        f"review_rules/{template}.html", row=row, is_new=row is blank, criteria=CRITERIA
    )


def _weights(visit: Visit, saved: dict[str, Any]) -> dict[str, Any]:
    """They are saved together, so those that were left alone keep what is saved."""
    posted = edited(visit.posted) if saved else visit.posted
    typed: dict[str, Any] = {
        key: posted[f"weight_{key}"].strip() for key in CRITERIA if f"weight_{key}" in posted
    }
    refuse_overwriting(visit.posted, {f"weight_{k}": saved[k] for k in typed if k in saved})
    return {key: weight for key, weight in (saved | typed).items() if weight != ""}


@pages.get(TEMPLATES + "/{row}", audience="admin")
async def template_page(visit: Visit) -> web.Response:
    return await _form(visit, "template", ReviewTemplate, built_in_template())


@pages.post(TEMPLATES + "/{row}", audience="admin")
async def save_template(visit: Visit) -> web.Response:
    def save(tx: Tx, actor: Actor, row_id: str) -> None:
        tx.find_locked(ReviewTemplate, row_id)
        weights = _weights(visit, owned(tx, actor, ReviewTemplate, row_id).weights)
        change = visit.changes(TemplateChange, weights=weights)
        standards.change(tx, actor, ReviewTemplate, row_id, change)

    if (row_id := visit.params["row"]) == "new":
        new = visit.form(NewTemplate, weights=_weights(visit, {}))
        await visit.write(standards.create, ReviewTemplate, new)
    else:
        await visit.write(save, row_id)
    return visit.done(HOME, "Saved the template.")


@pages.post(TEMPLATES + "/{row}/delete", audience="admin")
async def delete_template(visit: Visit) -> web.Response:
    await visit.write(standards.delete, ReviewTemplate, visit.params["row"])
    return visit.done(HOME, "Deleted the template.")


@pages.get(AREAS + "/{row}", audience="admin")
async def area_page(visit: Visit) -> web.Response:
    blank: dict[str, object] = {"project_id": None, "paths": [], "docs": []}
    return await _form(visit, "area", DocumentationArea, blank)


@pages.post(AREAS + "/{row}", audience="admin")
async def save_area(visit: Visit) -> web.Response:
    if (row_id := visit.params["row"]) == "new":
        await visit.write(standards.create, DocumentationArea, visit.form(NewArea))
    else:
        await visit.write(standards.change, DocumentationArea, row_id, visit.changes(AreaChange))
    return visit.done(HOME, "Saved the documentation area.")


@pages.post(AREAS + "/{row}/delete", audience="admin")
async def delete_area(visit: Visit) -> web.Response:
    await visit.write(standards.delete, DocumentationArea, visit.params["row"])
    return visit.done(HOME, "Deleted the documentation area.")


@pages.get(RULE_SETS + "/{row}", audience="admin")
async def rule_set_page(visit: Visit) -> web.Response:
    return await _form(visit, "rule_set", RuleSet, Rules())


@pages.post(RULE_SETS + "/{row}", audience="admin")
async def save_rule_set(visit: Visit) -> web.Response:
    if (row_id := visit.params["row"]) == "new":
        await visit.write(rule_sets.create_rule_set, visit.form(NewRuleSet))
    else:
        await visit.write(rule_sets.change_rule_set, row_id, visit.changes(RuleSetChange))
    return visit.done(HOME, "Saved the rule set.")


@pages.post(RULE_SETS + "/{row}/delete", audience="admin")
async def delete_rule_set(visit: Visit) -> web.Response:
    await visit.write(rule_sets.delete_rule_set, visit.params["row"])
    return visit.done(HOME, "Deleted the rule set.")
