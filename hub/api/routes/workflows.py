from aiohttp import web

from hub.api.calls import read_body
from hub.api.routing import Routes
from hub.control_plane.actors import Actor
from hub.control_plane.hub import Hub
from hub.orchestration.workflows import by_hand, managing, monitoring
from hub.orchestration.workflows.schema import workflow_schema
from hub.orchestration.workflows.webhooks import MAX_BODY_BYTES, Webhooks
from hub.protocol.base import Page, PageQuery
from hub.protocol.workflows import (
    Delivery,
    DryRun,
    DryRunResult,
    Press,
    SaveWorkflow,
    VersionView,
    WebhookSecret,
    WorkflowChange,
    WorkflowRunQuery,
    WorkflowRunView,
    WorkflowView,
)
from hub.store.transaction import Db, Tx

routes = Routes("Workflows")
WORKFLOW = "/workflows/{workflow_name}"


@routes.get("/workflows")
def list_workflows(db: Db, actor: Actor, query: PageQuery) -> Page[WorkflowView]:
    return managing.list_workflows(db, actor, query)


@routes.get("/workflow.schema.json", public=True)
async def get_workflow_schema() -> web.Response:
    """The JSON Schema of a workflow file, for editors."""
    return web.json_response(workflow_schema())


@routes.get(WORKFLOW)
def get_workflow(db: Db, actor: Actor, workflow_name: str) -> WorkflowView:
    return managing.get_workflow(db, actor, workflow_name)


@routes.put(WORKFLOW)
def save_workflow(tx: Tx, actor: Actor, workflow_name: str, body: SaveWorkflow) -> WorkflowView:
    """Creates it, or adds a version. Each of `errors` names a path in the file."""
    return managing.save_workflow(tx, actor, workflow_name, body)


@routes.patch(WORKFLOW)
def change_workflow(tx: Tx, actor: Actor, workflow_name: str, body: WorkflowChange) -> WorkflowView:
    """Switches it or its triggers, and sets variables."""
    return managing.change_workflow(tx, actor, workflow_name, body)


@routes.delete(WORKFLOW, status=204)
def delete_workflow(tx: Tx, actor: Actor, workflow_name: str) -> None:
    """With its versions and runs."""
    managing.delete_workflow(tx, actor, workflow_name)


@routes.post(WORKFLOW + "/reset")
def reset_workflow(tx: Tx, actor: Actor, workflow_name: str) -> WorkflowView:
    """Saves the pack's file as a new version."""
    return managing.reset_workflow(tx, actor, workflow_name)


@routes.get(WORKFLOW + "/versions")
def list_workflow_versions(
    db: Db, actor: Actor, workflow_name: str, query: PageQuery
) -> Page[VersionView]:
    return managing.list_versions(db, actor, workflow_name, query)


@routes.post(WORKFLOW + "/dry-run")
def dry_run_workflow(tx: Tx, actor: Actor, workflow_name: str, body: DryRun) -> DryRunResult:
    """Takes the steps, and undoes all that they did."""
    return by_hand.dry_run(tx, actor, workflow_name, body)


@routes.post(WORKFLOW + "/buttons/{trigger_name}", status=201)
def press_workflow_button(
    tx: Tx, actor: Actor, workflow_name: str, trigger_name: str, body: Press
) -> WorkflowRunView:
    return by_hand.press(tx, actor, workflow_name, trigger_name, body)


@routes.post(WORKFLOW + "/webhook-secret", status=201, shown_once="secret")
def replace_webhook_secret(tx: Tx, hub: Hub, actor: Actor, workflow_name: str) -> WebhookSecret:
    return hub.service(Webhooks).new_secret(tx, actor, workflow_name)


@routes.post("/hooks/{workflow_id}/{trigger_name}", status=202, public=True)
async def deliver_webhook(
    hub: Hub, request: web.Request, workflow_id: str, trigger_name: str
) -> Delivery:
    """Takes JSON, signed as Standard Webhooks says. A repeated `webhook-id` starts nothing new."""
    refusal = f"A delivery can have at most {MAX_BODY_BYTES:,} bytes."
    body = await read_body(request, MAX_BODY_BYTES, refusal)
    return await hub.service(Webhooks).receive(workflow_id, trigger_name, request.headers, body)


@routes.get(WORKFLOW + "/runs", long=True)
def list_workflow_runs(
    db: Db, actor: Actor, workflow_name: str, query: WorkflowRunQuery
) -> Page[WorkflowRunView]:
    return monitoring.list_runs(db, actor, workflow_name, query)


@routes.get("/workflow-runs/{workflow_run_id}")
def get_workflow_run(db: Db, actor: Actor, workflow_run_id: str) -> WorkflowRunView:
    return monitoring.get_run(db, actor, workflow_run_id)


@routes.post("/workflow-runs/{workflow_run_id}/cancel")
def cancel_workflow_run(tx: Tx, actor: Actor, workflow_run_id: str) -> WorkflowRunView:
    return monitoring.cancel_run(tx, actor, workflow_run_id)


@routes.post("/workflow-runs/{workflow_run_id}/retry")
def retry_workflow_run(tx: Tx, actor: Actor, workflow_run_id: str) -> WorkflowRunView:
    """A failed run goes on from the steps that failed. What succeeded is not done again."""
    return monitoring.retry_run(tx, actor, workflow_run_id)
