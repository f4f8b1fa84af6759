"""Webhook triggers, signed as the Standard Webhooks specification says."""

import hmac
import secrets
from base64 import b64decode, b64encode
from collections.abc import Mapping
from hashlib import sha256

from hub.control_plane.access import missing
from hub.control_plane.actors import Actor, system
from hub.control_plane.events import record
from hub.control_plane.hub import Hub
from hub.errors import Conflict, Unauthorized
from hub.orchestration.workflows import catalog, triggers
from hub.orchestration.workflows.managing import editable_workflow
from hub.orchestration.workflows.values import as_json, read_json
from hub.protocol.workflow_format import WebhookTrigger
from hub.protocol.workflows import Delivery, WebhookSecret
from hub.store.tables.system import IdempotentAnswer
from hub.store.tables.workflows import Workflow
from hub.store.transaction import Tx

MAX_BODY_BYTES = 256_000
MAX_SKEW_SECONDS = 300
PER_SECOND, BURST = 10, 200
_PREFIX = "whsec_"


class Webhooks:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        advice = f"A workflow takes {PER_SECOND} deliveries a second. Send this one again."
        self._rate_limit = hub.rate_limit("webhooks", PER_SECOND, BURST, advice)

    def new_secret(self, tx: Tx, actor: Actor, name: str) -> WebhookSecret:
        """Replaces the one before."""
        workflow = editable_workflow(tx, actor, name)
        secret = _PREFIX + b64encode(secrets.token_bytes(32)).decode()
        tx.update(workflow, sealed_webhook_secret=self._hub.vault.seal({"secret": secret}))
        record(tx, actor, "workflow.secret_replaced", name=workflow.name)
        return WebhookSecret(secret=secret)

    async def receive(
        self, workflow_id: str, trigger_id: str, headers: Mapping[str, str], body: bytes
    ) -> Delivery:
        workflow = await self._hub.store.read(lambda db: db.find(Workflow, workflow_id))
        if workflow is None:
            raise missing("webhook")
        message_id = self._verified_id(workflow, headers, body)
        await self._rate_limit.spend(workflow.id)
        payload = as_json(read_json(body)) if body else None

        def deliver(tx: Tx) -> Delivery:
            key = sha256(f"webhook {workflow.id} {trigger_id} ".encode() + message_id).hexdigest()
            tx.lock_name(key)
            if earlier := tx.find(IdempotentAnswer, key):
                return Delivery(run_id=earlier.answer)
            entry = catalog.catalog_of(tx, workflow.org_id).entries.get(workflow.id)
            if entry and not isinstance(entry.plan.triggers.get(trigger_id), WebhookTrigger):
                raise missing("webhook")
            if entry is None or trigger_id not in entry.triggers_on:
                raise Conflict("This webhook is switched off.", code="trigger_off")
            origin = triggers.origin_of(tx, system(entry.org_id), "webhook", {}, input=payload)
            run = triggers.new_run(tx, entry, trigger_id, origin)
            if triggers.matches(run):
                triggers.start(run)
            if run.row:
                tx.insert(
                    IdempotentAnswer, id=key, org_id=run.org_id, request_hash="", answer=run.id
                )
            return Delivery(run_id=run.id or None)

        return await self._hub.store.write(deliver)

    def _verified_id(self, workflow: Workflow, headers: Mapping[str, str], body: bytes) -> bytes:
        message_id, sent_at, signatures = (
            headers.get(f"webhook-{name}", "").encode(errors="replace")
            for name in ("id", "timestamp", "signature")
        )
        if not (message_id and sent_at.isdigit() and len(sent_at) < 20 and signatures):
            raise Unauthorized(
                "Send the headers webhook-id, webhook-timestamp (in seconds) and webhook-signature."
            )
        if workflow.sealed_webhook_secret is None:
            raise Unauthorized("This workflow has no signing secret yet. Make one on its page.")
        secret = self._hub.vault.unseal(workflow.sealed_webhook_secret)["secret"]
        signed = b".".join([message_id, sent_at, body])
        digest = hmac.digest(b64decode(secret.removeprefix(_PREFIX)), signed, "sha256")
        expected = b"v1," + b64encode(digest)
        if not any(hmac.compare_digest(expected, each) for each in signatures.split()):
            raise Unauthorized("The signature does not match. Check the secret.")
        if abs(self._hub.clock().timestamp() - int(sent_at)) > MAX_SKEW_SECONDS:
            raise Unauthorized("webhook-timestamp is over five minutes from the hub's time.")
        return message_id
