"""Jira Cloud's REST API, version 3, as far as hub uses it.

with Jira() as jira:
    jira.add_issue("OPS-1", "Rotate the keys", "They expire on Friday.")
    config, secrets = jira.settings()
    address = jira.address("OPS-1")
"""

import itertools
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from aiohttp import web

from tests.standins.atlassian import AtlassianSite, is_adf, paragraphs
from tests.standins.jql import parse_jql

API = "/rest/api/3"
ADA = {"accountId": "5b10a2844c20165700ede21g", "displayName": "Ada Okafor", "active": True}
HUB = {"accountId": "712020:hub", "displayName": "hub service account", "active": True}
STATUSES = {"To Do": "10000", "In Progress": "10001", "Done": "10002"}
TRANSITIONS = {"11": ("Reopen", "To Do"), "21": ("Start", "In Progress"), "31": ("Finish", "Done")}
TEXTAREA = "com.atlassian.jira.plugin.system.customfieldtypes:textarea"


def _field(name, schema, choices=None, label="name"):
    meta = {"name": name, "schema": schema, "required": name == "Summary", "operations": ["set"]}
    if choices:
        meta["allowedValues"] = [{"id": str(n), label: c} for n, c in enumerate(choices, 1)]
    return meta


EDITABLE = {
    "summary": _field("Summary", {"type": "string", "system": "summary"}),
    "description": _field("Description", {"type": "string", "system": "description"}),
    "labels": _field("Labels", {"type": "array", "items": "string", "system": "labels"}),
    "duedate": _field("Due date", {"type": "date", "system": "duedate"}),
    "assignee": _field("Assignee", {"type": "user", "system": "assignee"}),
    "priority": _field("Priority", {"type": "priority"}, ["High", "Medium", "Low"]),
    "components": _field("Components", {"type": "array", "items": "component"}, ["API", "Web"]),
    "security": _field("Security Level", {"type": "securitylevel"}, ["Staff only"]),
    "customfield_10016": _field("Story points", {"type": "number"}),
    "customfield_10030": _field("Acceptance criteria", {"type": "string", "custom": TEXTAREA}),
    "customfield_10031": _field("Risk", {"type": "option"}, ["Small", "Large"], "value"),
}
RESOLUTION = _field("Resolution", {"type": "resolution"}, ["Fixed", "Won't do"])
RICH_TEXT = {"description", "customfield_10030"}


@dataclass
class Issue:
    id: str
    key: str
    fields: dict
    comments: list = field(default_factory=list)
    properties: dict = field(default_factory=dict)
    old_keys: set = field(default_factory=set)
    hidden: bool = False  # The account may not browse it.


def _refusal(message="", **errors):
    return web.json_response(
        {"errorMessages": [message] * bool(message), "errors": errors}, status=400
    )


def _status(name):
    category = {"To Do": "new", "Done": "done"}.get(name, "indeterminate")
    return {"id": STATUSES[name], "name": name, "statusCategory": {"key": category}}


def _searchable(issue):
    fields, parent = issue.fields, issue.fields.get("parent")
    comments = [str(comment["body"]) for comment in issue.comments]
    return {
        "id": [issue.id, issue.key],
        "key": [issue.id, issue.key],
        "project": [fields["project"]["id"], fields["project"]["key"]],
        "parent": [parent.id] if isinstance(parent, Issue) else [],
        "labels": fields["labels"],
        "status": [fields["status"]["name"]],
        "summary": [fields["summary"]],
        "comment": comments,
        "text": [fields["summary"], str(fields["description"]), *comments],
    }


class Jira(AtlassianSite):
    product = "jira"
    spec_name = "jira-v3.openapi.json"

    def __init__(self):
        super().__init__()
        self.projects = {}
        self.issues = {}
        self.files = {}
        self.filters = {}
        self.needs_resolution = False  # Whether Finish has a screen with a required field.
        self.flags_failed_logins = True
        self._ids = itertools.count(10000)
        self._now = datetime.fromisoformat("2026-03-02T10:00:00.104+02:00")

    def address(self, key):
        return f"{self.url}/browse/{key}"

    def add_project(self, key, kind="software"):
        project = {"id": str(next(self._ids)), "key": key, "name": f"Project {key}"}
        return self.projects.setdefault(key, project | {"projectTypeKey": kind})

    def add_issue(self, key, summary="An issue", description=None, **fields):
        defaults = dict.fromkeys(EDITABLE) | {
            "summary": summary,
            "description": paragraphs(description) if isinstance(description, str) else description,
            "project": self.add_project(key.rpartition("-")[0]),
            "issuetype": {"id": "10002", "name": "Task"},
            "status": _status("To Do"),
            "priority": EDITABLE["priority"]["allowedValues"][1],
            "reporter": ADA,
            "created": self._tick(),
            "updated": self._tick(),
            "issuerestriction": {"issuerestrictions": {}, "shouldDisplay": True},
            **{name: [] for name in ("labels", "components", "attachment", "issuelinks")},
        }
        issue = Issue(str(next(self._ids)), key, defaults | fields)
        self.issues[issue.id] = issue
        return issue

    def issue(self, id_or_key):
        wanted = id_or_key.upper()
        return self.issues.get(wanted) or next(
            (i for i in self.issues.values() if wanted == i.key or wanted in i.old_keys), None
        )

    def edit(self, key, **fields):
        self.issue(key).fields.update(fields, updated=self._tick())

    def set_status(self, key, name):
        self.edit(key, status=_status(name))

    def move(self, key, new_key):
        issue = self.issue(key)
        issue.old_keys.add(issue.key)
        issue.key = new_key
        self.edit(new_key, project=self.add_project(new_key.rpartition("-")[0]))

    def delete(self, key):
        del self.issues[self.issue(key).id]

    def add_subtask(self, parent_key, key, summary="A subtask", **fields):
        parent = self.issue(parent_key)
        subtask = self.add_issue(key, summary, parent=parent, **fields)
        self.edit(parent_key, subtasks=[*parent.fields.get("subtasks", []), subtask])

    def link(self, key, other):
        """Say that one issue blocks another."""
        kind = {"name": "Blocks", "inward": "is blocked by", "outward": "blocks"}
        for here, side, there in ((key, "outwardIssue", other), (other, "inwardIssue", key)):
            link = {"type": kind, side: self.issue(there)}
            self.edit(here, issuelinks=[*self.issue(here).fields["issuelinks"], link])

    def add_comment(self, key, body, author=ADA, **extra):
        comment = {
            "id": str(next(self._ids)),
            "author": author,
            "body": paragraphs(body) if isinstance(body, str) else body,
            "created": self._tick(),
            "jsdPublic": True,
        } | extra
        self.issue(key).comments.append(comment)
        self.edit(key)
        return comment

    def add_attachment(self, key, name, content, author=ADA):
        entry = {"id": str(next(self._ids)), "filename": name, "size": len(content)}
        entry |= {"mimeType": "application/octet-stream", "author": author}
        self.files[entry["id"]] = content
        self.edit(key, attachment=[*self.issue(key).fields["attachment"], entry])
        return entry["id"]

    def writes(self):
        return [r for r in self.seen(API) if r.method != "GET" and "/search/" not in r.path]

    def error(self, status):
        return web.json_response(
            {"errorMessages": [f"Error {status}."], "errors": {}}, status=status
        )

    def routes(self):
        return [*super().routes(), web.get("/media/{id}", self._media)]

    def api_routes(self):
        issue = API + "/issue/{key}"
        return [
            ("GET", API + "/myself", self._myself),
            ("GET", API + "/project/search", self._search_projects),
            ("GET", API + "/user/assignable/search", self._search_people),
            ("POST", API + "/search/jql", self._search),
            ("GET", API + "/filter/{id}", self._filter),
            ("GET", API + "/attachment/content/{id}", self._attachment),
            ("GET", issue, self._on_issue(self._get_issue)),
            ("PUT", issue, self._on_issue(self._put_issue)),
            ("GET", issue + "/comment", self._on_issue(self._get_comments)),
            ("POST", issue + "/comment", self._on_issue(self._post_comment)),
            ("GET", issue + "/editmeta", self._on_issue(self._get_editmeta)),
            ("GET", issue + "/transitions", self._on_issue(self._get_transitions)),
            ("POST", issue + "/transitions", self._on_issue(self._post_transition)),
        ]

    async def anonymous(self, request):
        """Jira runs a request with a bad token as nobody, who sees nothing."""
        if request.path.endswith("/search/jql"):
            response = web.json_response({"issues": [], "isLast": True})
        elif request.path.endswith("/project/search"):
            response = web.json_response({"values": [], "isLast": True, "total": 0})
        else:
            response = self.error(401 if request.path.endswith("/myself") else 404)
        if self.flags_failed_logins:
            response.headers["X-Seraph-LoginReason"] = "AUTHENTICATED_FAILED"
        return response

    def _tick(self):
        self._now += timedelta(seconds=1)
        return self._now.strftime("%Y-%m-%dT%H:%M:%S.104%z")

    def _on_issue(self, handler):
        async def find(request):
            issue = self.issue(request.match_info["key"])
            if issue is None or issue.hidden:
                return self.error(404)
            return handler(issue, await request.json() if request.body_exists else request.query)

        return find

    def _plain(self, value):
        """A field's value, with each issue in it as Jira embeds one: no project, no security."""
        if isinstance(value, Issue):
            shown = {name: value.fields[name] for name in ("summary", "status", "issuetype")}
            return {"id": value.id, "key": value.key, "fields": shown}
        if isinstance(value, dict):
            return {name: self._plain(inner) for name, inner in value.items()}
        return [self._plain(inner) for inner in value] if isinstance(value, list) else value

    def _bean(self, issue, wanted):
        newest = {"comments": issue.comments[-20:], "total": len(issue.comments)}
        fields = issue.fields | {"comment": newest}
        if wanted != "*all":
            fields = {name: fields[name] for name in wanted.split(",") if name in fields}
        return {"id": issue.id, "key": issue.key, "fields": self._plain(fields)}

    async def _myself(self, request):
        return web.json_response(HUB)

    async def _search_people(self, request):
        wanted = request.query["query"].casefold()
        return web.json_response([ADA] if ADA["displayName"].casefold().startswith(wanted) else [])

    async def _search_projects(self, request):
        keys = request.query.getall("keys", self.projects)
        found = [project for key, project in self.projects.items() if key in keys]
        return web.json_response({"values": found, "isLast": True, "total": len(found)})

    async def _search(self, request):
        asked = await request.json()
        found = self._matching(asked["jql"])
        if found is None:
            return _refusal("Error in the JQL Query: the query is unbounded or malformed.")
        limit = min(asked.get("maxResults", 50), 100)
        try:
            issues, token = self.page_of(found, asked.get("nextPageToken"), limit)
        except KeyError:
            return _refusal("The provided next page token is invalid or expired.")
        reply = {"issues": [self._bean(i, ",".join(asked.get("fields", ["id"]))) for i in issues]}
        more = {"nextPageToken": token} if token else {}
        return web.json_response(reply | {"isLast": not token} | more)

    def _matching(self, jql):
        try:
            matches = parse_jql(jql)
        except (ValueError, IndexError):
            return None
        return [i for i in self.issues.values() if not i.hidden and matches(_searchable(i))]

    async def _filter(self, request):
        id = request.match_info["id"]
        if id not in self.filters:
            return _refusal("The selected filter is not available to you.")
        return web.json_response({"id": id, "name": "A filter", "jql": self.filters[id]})

    async def _attachment(self, request):
        if request.match_info["id"] not in self.files:
            return self.error(404)
        raise web.HTTPSeeOther(f"/media/{request.match_info['id']}?token=signed-media-address")

    async def _media(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    def _get_issue(self, issue, query):
        bean = self._bean(issue, query.get("fields", "*all"))
        if "names" in query.get("expand", ""):
            bean["names"] = {name: meta["name"] for name, meta in EDITABLE.items()}
            bean["names"] |= {"customfield_10019": "Rank", "customfield_10020": "Sprint"}
        if (key := query.get("properties")) in issue.properties:
            bean["properties"] = {key: issue.properties[key]}
        return web.json_response(bean)

    def _get_comments(self, issue, query):
        start = int(query.get("startAt", 0))
        size = min(int(query.get("maxResults", 100)), 100, self.page_size)
        page = [
            {name: value for name, value in comment.items() if name != "properties"}
            for comment in issue.comments[start : start + size]
        ]
        total = len(issue.comments)
        return web.json_response(
            {"comments": page, "startAt": start, "maxResults": size, "total": total}
        )

    def _post_comment(self, issue, sent):
        if not is_adf(sent.get("body")):
            return _refusal(comment="Comment body is not valid!")
        properties = sent.get("properties", [])
        internal = {"key": "sd.public.comment", "value": {"internal": True}} in properties
        desk = issue.fields["project"]["projectTypeKey"] == "service_desk"
        comment = self.add_comment(
            issue.key, sent["body"], HUB, properties=properties, jsdPublic=not (desk and internal)
        )
        return web.json_response(comment, status=201)

    def _get_editmeta(self, issue, query):
        return web.json_response({"fields": {k: m | {"key": k} for k, m in EDITABLE.items()}})

    def _put_issue(self, issue, sent):
        return self._write(issue, sent, EDITABLE)

    def _open_transitions(self, issue):
        return {
            id: (name, to, {"resolution": RESOLUTION} if to == "Done" else {})
            for id, (name, to) in TRANSITIONS.items()
            if to != issue.fields["status"]["name"]
        }

    def _get_transitions(self, issue, query):
        transitions = []
        for id, (name, to, screen) in self._open_transitions(issue).items():
            transitions.append({"id": id, "name": name, "to": _status(to)})
            if "transitions.fields" in query.get("expand", ""):
                transitions[-1]["fields"] = {
                    key: meta | {"key": key, "required": self.needs_resolution}
                    for key, meta in screen.items()
                }
        return web.json_response({"transitions": transitions})

    def _post_transition(self, issue, sent):
        transition = self._open_transitions(issue).get(sent["transition"]["id"])
        if transition is None:
            return _refusal("Transition id is not valid for this issue.")
        _, to, screen = transition
        if self.needs_resolution and screen.keys() - sent.get("fields", {}).keys():
            return _refusal(resolution="Resolution is required.")
        return self._write(issue, sent, screen, status=_status(to))

    def _write(self, issue, sent, screen, **changed):
        for key, value in sent.get("fields", {}).items():
            if key not in screen:
                return _refusal(**{key: "It is not on the appropriate screen, or unknown."})
            try:
                changed[key] = self._stored(key, screen[key], value)
            except (ValueError, TypeError, KeyError):
                return _refusal(**{key: f"The value is not valid for {screen[key]['name']}."})
        issue.properties |= {entry["key"]: entry["value"] for entry in sent.get("properties", [])}
        self.edit(issue.key, **changed)
        return web.Response(status=204)

    def _stored(self, key, meta, value):
        kind = meta["schema"]["type"]
        choices = {choice["id"]: choice for choice in meta.get("allowedValues", [])}
        if value is None and not meta["required"] and kind != "array":
            return None
        if choices:
            return [choices[v["id"]] for v in value] if kind == "array" else choices[value["id"]]
        if key in RICH_TEXT and is_adf(value):
            return value
        if kind == "user":
            return {ADA["accountId"]: ADA}[value["accountId"]]
        if kind == "number" and isinstance(value, int | float):
            return float(value)
        if kind == "date" and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            return value
        if kind == "array" and isinstance(value, list) and not any(" " in v for v in value):
            return sorted(value)
        if key == "summary" and isinstance(value, str) and re.fullmatch(".{1,255}", value):
            return value
        raise ValueError(key)
