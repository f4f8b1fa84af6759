"""GitHub's REST API for repositories, at the address that GitHub Enterprise Server gives it."""

import base64
import hashlib
import inspect
import io
import itertools
import json
import tarfile
import time
import uuid
from dataclasses import dataclass
from urllib.parse import quote

from aiohttp import web

from tests.standins.base import StandIn

TOKEN = "github_pat_11TESTS0000_standInTokenThatOpensNothing"
MESSAGES = {
    401: "Bad credentials",
    403: "Resource not accessible by personal access token",
    404: "Not Found",
    409: "Git Repository is empty.",
    422: "No commit found for SHA",
    429: "You have exceeded a secondary rate limit.",
}
_numbers = itertools.count(1000)


@dataclass(frozen=True)
class Special:
    """A symbolic link (mode 120000) or a submodule (160000)."""

    mode: str
    content: bytes


def blob_sha(content):
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


class Repository:
    def __init__(self, server, name):
        self.server, self.name, self.id = server, name, next(_numbers)
        self.former_names = []
        self.default_branch = "main"
        self.archived = False
        self.visible = True
        self.export_ignored = set()
        self.refs, self.commits, self.trees, self.blobs = {}, {}, {}, {}

    @property
    def url(self):
        return f"{self.server.url}/{self.name}"

    def link(self, path, ref="main", kind="blob"):
        return f"{self.url}/{kind}/{ref}/{quote(path)}"

    def rename(self, name):
        self.former_names.append(self.name)
        self.name = name

    def commit(self, changes, ref="main"):
        """Commit {path: content}, where None deletes. A new ref starts from the default branch."""
        parent = self.refs.get(ref) or self.refs.get(self.default_branch)
        files = (self.commits[parent][1] if parent else {}) | {
            path: content.encode() if isinstance(content, str) else content
            for path, content in changes.items()
        }
        files = {path: content for path, content in files.items() if content is not None}
        self.refs[ref] = sha = hashlib.sha1(uuid.uuid4().bytes).hexdigest()
        self.commits[sha] = (self._tree(files), files)
        return sha

    def drop_history(self):
        """As after a force push and a garbage collection."""
        self.commits = {sha: self.commits[sha] for sha in self.refs.values()}
        self.trees = {}
        for _, files in self.commits.values():
            self._tree(files)

    def resolve(self, ref):
        ref = self.default_branch if ref == "HEAD" else ref
        by_prefix = (sha for sha in self.commits if len(ref) >= 7 and sha.startswith(ref))
        return self.refs.get(ref) or next(by_prefix, None)

    def _tree(self, files):
        entries, folders = [], {}
        for path, content in sorted(files.items()):
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = content
                continue
            mode = "100644"
            if isinstance(content, Special):
                mode, content = content.mode, content.content
            entry = {"path": name, "mode": mode, "type": "commit", "sha": blob_sha(content)}
            if mode != "160000":
                entry |= {"type": "blob", "size": len(content)}
                self.blobs[entry["sha"]] = content
            entries.append(entry)
        for name, below in folders.items():
            entries.append(
                {"path": name, "mode": "040000", "type": "tree", "sha": self._tree(below)}
            )
        self.trees[sha := hashlib.sha1(json.dumps(entries).encode()).hexdigest()] = entries
        return sha

    def walk(self, tree, prefix=""):
        for entry in self.trees[tree]:
            yield entry | {"path": prefix + entry["path"]}
            if entry["type"] == "tree":
                yield from self.walk(entry["sha"], f"{prefix}{entry['path']}/")


class Codeload(StandIn):
    """The other host, to which archive downloads are redirected."""

    def __init__(self):
        super().__init__()
        self.archives = {}

    def routes(self):
        return [web.get("/legacy.tar.gz", self.download)]

    async def download(self, request):
        archive = self.archives.pop(request.query["token"])
        return web.Response(body=archive, content_type="application/x-gzip")


class GitHub(StandIn):
    tree_limit = 100_000
    token = TOKEN
    quota = 5000
    retired_versions = ()
    quota_resets_in = 3600

    def __init__(self):
        super().__init__()
        self.codeload = Codeload()
        self.repositories = []

    def __enter__(self):
        self.codeload.start()
        return self.start()

    def __exit__(self, *exc_info):
        self.stop()
        self.codeload.stop()

    def add_repository(self, name):
        self.repositories.append(Repository(self, name))
        return self.repositories[-1]

    def settings(self):
        return {"site_url": self.url}, {"token": TOKEN}

    def routes(self):
        below = {
            "": self.repository,
            "/commits/{ref:.+}": self.commit,
            "/git/trees/{sha}": self.tree,
            "/git/blobs/{sha}": self.blob,
            "/tarball/{sha}": self.tarball,
        }
        return [web.get("/api/v3/user", self.user)] + [
            web.get(f"/api/v3/{start}{path}", self._in_repository(handler))
            for start in ("repos/{owner}/{name}", "repositories/{id}")
            for path, handler in below.items()
        ]

    def error(self, status):
        body = {"message": MESSAGES.get(status, "Server Error"), "status": str(status)}
        return web.json_response(body, status=status)

    async def handle(self, request, handler):
        if "User-Agent" not in request.headers:
            return self.error(403)
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return self.error(401)
        version = request.headers.get("X-GitHub-Api-Version", "2022-11-28")
        if version in self.retired_versions:
            return self.error(410)
        if version not in ("2022-11-28", "2026-03-10"):
            return self.error(400)
        if self.quota == 0:
            response = web.json_response({"message": "API rate limit exceeded"}, status=403)
        else:
            response = await handler(request)
            if response.status == 200:
                etag = f'"{hashlib.sha1(response.body).hexdigest()}"'
                if request.headers.get("If-None-Match") == etag:
                    response = web.Response(status=304)
                response.headers["ETag"] = etag
            self.quota -= response.status != 304
        response.headers["X-GitHub-Request-Id"] = uuid.uuid4().hex
        response.headers["X-RateLimit-Remaining"] = str(self.quota)
        response.headers["X-RateLimit-Reset"] = str(int(time.time() + self.quota_resets_in))
        return response

    def _in_repository(self, handler):
        async def find(request):
            where = request.match_info
            name = f"{where.get('owner')}/{where.get('name')}".lower()
            visible = [repository for repository in self.repositories if repository.visible]
            for repository in visible:
                if name == repository.name.lower() or where.get("id") == str(repository.id):
                    answer = handler(request, repository)
                    return await answer if inspect.isawaitable(answer) else answer
            for repository in visible:
                if name in repository.former_names:
                    rest = request.rel_url.raw_path.split("/", 6)[6:]
                    moved = "/".join([f"{self.url}/api/v3/repositories/{repository.id}", *rest])
                    moved += f"?{request.rel_url.raw_query_string}" * bool(request.query)
                    status = 301 if request.method == "GET" else 307
                    return web.json_response(
                        {"url": moved}, status=status, headers={"Location": moved}
                    )
            return self.error(404)

        return find

    async def user(self, request):
        return web.json_response({"login": "hub-reader", "id": 7})

    def repository(self, request, repository):
        body = {
            "id": repository.id,
            "full_name": repository.name,
            "html_url": repository.url,
            "private": True,
            "archived": repository.archived,
            "default_branch": repository.default_branch,
        }
        return web.json_response(body)

    def commit(self, request, repository):
        if not repository.commits:
            return self.error(409)
        if (sha := repository.resolve(request.match_info["ref"])) is None:
            return self.error(422)
        if request.headers.get("Accept") == "application/vnd.github.sha":
            return web.Response(body=sha.encode(), content_type="application/vnd.github.sha")
        return web.json_response({"sha": sha})

    def tree(self, request, repository):
        sha = request.match_info["sha"]
        tree = repository.commits[sha][0] if sha in repository.commits else sha
        if tree not in repository.trees:
            return self.error(404)
        entries, limit = repository.trees[tree], None
        if "recursive" in request.query:
            entries, limit = list(repository.walk(tree)), self.tree_limit
        truncated = len(entries[:limit]) < len(entries)
        return web.json_response({"sha": sha, "tree": entries[:limit], "truncated": truncated})

    def blob(self, request, repository):
        if (content := repository.blobs.get(request.match_info["sha"])) is None:
            return self.error(404)
        if request.headers.get("Accept") == "application/vnd.github.raw+json":
            return web.Response(body=content, content_type="text/plain")
        return web.json_response({"content": base64.b64encode(content).decode()})

    def tarball(self, request, repository):
        sha, packed = request.match_info["sha"], io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
            for path, content in repository.commits[sha][1].items():
                if isinstance(content, bytes) and path not in repository.export_ignored:
                    content = content.replace(b"$Format:%H$", sha.encode())  # export-subst
                    member = tarfile.TarInfo(f"{repository.name.replace('/', '-')}-{sha}/{path}")
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
        self.codeload.archives[key := uuid.uuid4().hex] = packed.getvalue()
        location = f"{self.codeload.url}/legacy.tar.gz?token={key}"
        return web.Response(status=302, headers={"Location": location})
