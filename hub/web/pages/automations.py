"""Automations: the workflows, their settings, history and runs."""

import asyncio
from typing import Any

from aiohttp import web

from hub.control_plane.accounts.organizations import get_settings
from hub.control_plane.actors import Actor
from hub.control_plane.diffs import FileDiff
from hub.errors import Invalid
from hub.orchestration.approvals import waiting_approvals
from hub.orchestration.workflows import by_hand, managing, monitoring, versions
from hub.orchestration.workflows.plans import Plan, plan_of
from hub.orchestration.workflows.values import as_source, read_json
from hub.orchestration.workflows.webhooks import Webhooks
from hub.protocol.approvals import ApprovalQuery
from hub.protocol.base import MAX_PAGE_SIZE, PageQuery
from hub.protocol.workflows import (
    DryRun,
    Press,
    SaveWorkflow,
    WorkflowChange,
    WorkflowRunQuery,
    WorkflowView,
)
from hub.store.tables.tasks import Task
from hub.store.transaction import Db, Tx
from hub.web import forms
from hub.web.edits import edited, refuse_overwriting
from hub.web.render.diff import text_diff
from hub.web.routing import Pages
from hub.web.visit import Visit

pages = Pages()
pages.nav("Automations", "/automations", icon="workflow", group="agents", order=35)

HERE = "/automations/{workflow}"
STARTER = {
    "name": "flag-urgent",
    "title": "Flag urgent tasks",
    "description": "Tells the admins when an urgent task is created.",
    "triggers": [
        {
            "id": "created",
            "type": "event",
            "event": "task.created",
            "filter": "task.priority == 'urgent'",
        }
    ],
    "steps": [
        {
            "id": "tell",
            "type": "action",
            "action": "notify",
            "with": {"to": ["admins"], "text": "{{ task.key }} is urgent: {{ task.title }}"},
        }
    ],
}


async def _workflow(visit: Visit) -> WorkflowView:
    return await visit.read(managing.get_workflow, visit.params["workflow"])


def _plan(source: str) -> Plan | None:
    try:
        return plan_of(source)
    except Invalid:
        return None


def _posted_json(visit: Visit, field: str) -> Any:
    try:
        return read_json(visit.posted.get(field, "").strip() or "null")
    except Invalid as error:
        raise Invalid(error.detail, field=field) from None


@pages.get("/automations")
async def workflows_page(visit: Visit) -> web.Response:
    workflows = await visit.read(managing.list_workflows, PageQuery(limit=MAX_PAGE_SIZE))
    return await visit.render(
        "automations/list.html",
        workflows=workflows.items,
        failures=await visit.read_long(monitoring.failures_today),
        settings=await visit.read(get_settings),
    )


@pages.get("/automations/new", audience="admin")
async def new_workflow_page(visit: Visit) -> web.Response:
    return await visit.render("automations/new.html", source=as_source(STARTER))


@pages.post("/automations/new", audience="admin")
async def create(visit: Visit) -> web.Response:
    return await _save(visit, None, version=0, note="Created")


async def _save(visit: Visit, name: str | None, **fixed: Any) -> web.Response:
    file = _posted_json(visit, "source")
    if not isinstance(file, dict):
        raise Invalid("A workflow file is one JSON object.", field="source")
    saved = await visit.write(
        managing.save_workflow, name, visit.form(SaveWorkflow, file=file, **fixed)
    )
    return visit.done(f"/automations/{saved.name}", f"Saved as version {saved.version}.")


@pages.get("/automations/runs/{workflow_run}")
async def run_page(visit: Visit) -> web.Response:
    run = await visit.read(monitoring.get_run, visit.params["workflow_run"])
    version = await visit.read(managing.get_version, run.workflow, run.version)
    return await visit.render(
        "automations/run.html",
        run=run,
        workflow=await visit.read(managing.get_workflow, run.workflow),
        plan=_plan(version.source),
        approvals=(await visit.read(waiting_approvals, ApprovalQuery(run_id=run.id))).items,
    )


@pages.post("/automations/runs/{workflow_run}/cancel", audience="admin")
async def cancel(visit: Visit) -> web.Response:
    run = await visit.write(monitoring.cancel_run, visit.params["workflow_run"])
    return visit.done(f"/automations/runs/{run.id}", "Cancelled.")


@pages.post("/automations/runs/{workflow_run}/retry", audience="admin")
async def retry(visit: Visit) -> web.Response:
    run = await visit.write(monitoring.retry_run, visit.params["workflow_run"])
    said = "It failed again." if run.state == "failed" else "Retried."
    return visit.done(f"/automations/runs/{run.id}", said)


@pages.get(HERE)
async def workflow_page(visit: Visit) -> web.Response:
    workflow = await _workflow(visit)
    return await visit.render(
        "automations/workflow.html",
        workflow=workflow,
        plan=_plan(as_source(workflow.file)),
        settings=await visit.read(get_settings),
    )


@pages.post(HERE + "/switch", audience="admin")
async def switch(visit: Visit) -> web.Response:
    on, trigger = visit.posted.get("on") == "true", visit.posted.get("trigger")
    change = forms.validate(
        WorkflowChange, {"triggers": {trigger: on}} if trigger else {"active": on}
    )
    workflow = await visit.write(managing.change_workflow, visit.params["workflow"], change)
    return visit.back(f"/automations/{workflow.name}", f"Switched {'on' if on else 'off'}.")


@pages.post(HERE + "/variables", audience="admin")
async def set_variables(visit: Visit) -> web.Response:
    def save(tx: Tx, actor: Actor) -> WorkflowView:
        name = managing.editable_workflow(tx, actor, visit.params["workflow"]).name
        changed, values, replaced = edited(visit.posted), {}, {}
        for each, variable in (
            managing.get_workflow(tx, actor, name).file.get("variables", {}).items()
        ):
            if (field := f"variables.{each}") in changed:
                before = variable["value"]
                values[each] = _typed_value(changed.getall(field)[-1], before, field)
                if values[each] != before:
                    is_plain = isinstance(before, str | int | float)
                    replaced[field] = before if is_plain else as_source(before).rstrip()
        refuse_overwriting(visit.posted, replaced)
        return managing.change_workflow(tx, actor, name, WorkflowChange(variables=values))

    workflow = await visit.write(save)
    return visit.done(f"/automations/{workflow.name}", "Saved.")


def _typed_value(text: str, before: Any, field: str) -> Any:
    if isinstance(before, str):
        return text
    if isinstance(before, bool):
        return bool(text)
    try:
        return read_json(f"0{text.strip()}" if text.strip().startswith(".") else text)
    except Invalid:
        is_number = isinstance(before, int | float)
        wanted = "a number, such as 24 or 0.5" if is_number else 'JSON, such as ["a", "b"]'
        raise Invalid(f"Enter {wanted}.", field=field) from None


@pages.get(HERE + "/json")
async def json_page(visit: Visit) -> web.Response:
    workflow = await _workflow(visit)
    source = as_source(workflow.file)
    return await visit.render("automations/json.html", workflow=workflow, source=source)


@pages.post(HERE + "/json", audience="admin")
async def save_json(visit: Visit) -> web.Response:
    return await _save(visit, (await _workflow(visit)).name)


@pages.get(HERE + "/dry-run", audience="admin")
async def dry_run_page(visit: Visit) -> web.Response:
    workflow = await _workflow(visit)
    plan = _plan(as_source(workflow.file))
    return await visit.render("automations/dry_run.html", workflow=workflow, plan=plan)


@pages.post(HERE + "/dry-run", audience="admin")
async def dry_run(visit: Visit) -> web.Response:
    workflow = await _workflow(visit)
    asked = visit.form(
        DryRun, **{name: _posted_json(visit, name) for name in ("input", "event_data")}
    )
    result = await visit.write(by_hand.dry_run, workflow.name, asked)
    return visit.show_once(f"/automations/{workflow.name}/dry-run", result)


@pages.get(HERE + "/history")
async def history_page(visit: Visit) -> web.Response:
    workflow = await _workflow(visit)
    number = visit.number("version") or workflow.version
    chosen = await visit.read(managing.get_version, workflow.name, number)
    if "default" in visit.query and workflow.in_pack:
        before = versions.pack()[workflow.name]
    elif number > 1:
        before = (await visit.read(managing.get_version, workflow.name, number - 1)).source
    else:
        before = ""
    return await visit.render(
        "automations/history.html",
        workflow=workflow,
        versions=await visit.read(managing.list_versions, workflow.name, visit.filters(PageQuery)),
        chosen=chosen,
        differences=await asyncio.to_thread(_differences, workflow.name, before, chosen.source),
    )


def _differences(name: str, before: str, after: str) -> list[FileDiff]:
    diff = text_diff(f"{name}.json", before.split("\n")[:-1], after.split("\n")[:-1])
    return [diff] if diff.lines else []


@pages.post(HERE + "/reset", audience="admin")
async def reset(visit: Visit) -> web.Response:
    workflow = await visit.write(managing.reset_workflow, visit.params["workflow"])
    return visit.done(f"/automations/{workflow.name}/history", "It is the default again.")


@pages.post(HERE + "/delete", audience="admin")
async def delete(visit: Visit) -> web.Response:
    await visit.write(managing.delete_workflow, visit.params["workflow"])
    return visit.done("/automations", "The workflow is gone.")


@pages.post(HERE + "/secret", audience="admin")
async def replace_secret(visit: Visit) -> web.Response:
    workflow = await _workflow(visit)
    secret = await visit.write(visit.hub.service(Webhooks).new_secret, workflow.name)
    return visit.show_once(f"/automations/{workflow.name}", secret.secret)


@pages.post(HERE + "/press")
async def press(visit: Visit) -> web.Response:
    asked = forms.validate(Press, {"task_id": visit.posted.get("task_id", "").strip() or None})
    button = visit.posted.get("trigger", "")
    run = await visit.write(by_hand.press, visit.params["workflow"], button, asked)
    return visit.done(f"/automations/runs/{run.id}")


@pages.get(HERE + "/runs")
async def runs_page(visit: Visit) -> web.Response:
    workflow = await _workflow(visit)
    query = visit.filters(WorkflowRunQuery)
    runs = await visit.read_long(monitoring.list_runs, workflow.name, query)
    waiting = await visit.read(
        waiting_approvals, ApprovalQuery(workflow_id=workflow.id, limit=MAX_PAGE_SIZE)
    )
    return await visit.render(
        "automations/runs.html", workflow=workflow, runs=runs, approvals=waiting.items
    )


@pages.panel("task_side", "automations/buttons.html", order=80)
async def buttons_panel(visit: Visit, task: Task) -> dict[str, Any] | None:
    def buttons(db: Db, actor: Actor) -> dict[str, Any] | None:
        found = by_hand.task_buttons(db, actor)
        return {"task": task, "buttons": found} if found else None

    return await visit.read(buttons)
