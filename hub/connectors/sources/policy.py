"""The one rule for what may be served: in a scope enabled for the project, and not restricted."""

import json
from collections.abc import Iterable, Mapping
from typing import Literal

from sqlalchemy import bindparam, select

from hub.connectors.base import Access
from hub.protocol.wording import plural
from hub.store.statements import sql
from hub.store.tables.sources import Document, EnabledScope
from hub.store.transaction import Db

Verdict = Literal["served", "unverified", "restricted", "out_of_scope"]

REFUSALS: dict[Verdict, str] = {
    "out_of_scope": "It is outside the scopes enabled for this project. An admin can enable its "
    "scope on the connection's page.",
    "restricted": "The service limits it to some people.",
    "unverified": "hub could not read who may see it. An admin can allow it on the connection's "
    "diagnostics page.",
}
_COUNTED: dict[Verdict, str] = {
    "out_of_scope": "outside the scopes enabled for this project",
    "restricted": "limited to some people by the service",
    "unverified": "with restrictions that hub could not read",
}

SCOPES_OF_CONNECTION = sql(
    select(EnabledScope)
    .where(EnabledScope.connection_id == bindparam("connection_id"))
    .order_by(EnabledScope.id)
)
_SCOPES_OF_ORG = sql(select(EnabledScope).where(EnabledScope.org_id == bindparam("org_id")))


def placement_of(containers: Mapping[str, Access]) -> str:
    return json.dumps(dict(containers), sort_keys=True)


def containers_of(placement: str) -> dict[str, Access]:
    return {scope_id: Access(access) for scope_id, access in json.loads(placement).items()}


def withheld_warnings(counts: Mapping[Verdict, int]) -> list[str]:
    return [
        f"Withheld {plural(count, 'item')} {reason}."
        for verdict, reason in _COUNTED.items()
        if (count := counts.get(verdict))
    ]


class Policy:
    """A set of enabled scopes, as they were in one transaction. Never keep one for a later read."""

    def __init__(self, scopes: Iterable[EnabledScope]) -> None:
        self._scopes: dict[str, dict[str, EnabledScope]] = {}
        for scope in scopes:
            self._scopes.setdefault(scope.connection_id, {})[scope.external_id] = scope

    @classmethod
    def of_project(cls, db: Db, org_id: str, project_id: str) -> "Policy":
        scopes = db.all(_SCOPES_OF_ORG, org_id=org_id)
        return cls(scope for scope in scopes if project_id in scope.project_ids)

    @classmethod
    def of_connection(cls, db: Db, connection_id: str) -> "Policy":
        """What any project may be served, which is all that hub downloads."""
        scopes = db.all(SCOPES_OF_CONNECTION, connection_id=connection_id)
        return cls(scope for scope in scopes if scope.project_ids)

    def scope_ids(self, connection_id: str) -> frozenset[str]:
        return frozenset(self._scopes.get(connection_id, ()))

    def covers(self, connection_id: str, containers: Iterable[str] | None) -> bool:
        """Whether a collection lies in a scope. A query needs only that there is one."""
        enabled = self.scope_ids(connection_id)
        return bool(enabled if containers is None else enabled.intersection(containers))

    def verdict(self, connection_id: str, placement: str, allowed_unverified: bool) -> Verdict:
        enabled = self._scopes.get(connection_id, {})
        verdict: Verdict = "out_of_scope"
        for scope_id, access in containers_of(placement).items():
            if scope_id not in enabled:
                continue
            accepted = allowed_unverified or enabled[scope_id].serve_unverified
            if access is Access.OPEN or (access is Access.UNKNOWN and accepted):
                return "served"
            if verdict != "unverified":
                verdict = "unverified" if access is Access.UNKNOWN else "restricted"
        return verdict

    def verdict_on(self, document: Document) -> Verdict:
        """Work Files have no scopes: their own permissions decide which ones a lease reaches."""
        if document.connection_id is None:
            return "served"
        if document.state == "withheld":
            return "restricted"
        return self.verdict(document.connection_id, document.placement, document.allowed_unverified)
