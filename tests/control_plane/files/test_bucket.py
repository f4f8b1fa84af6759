from aiohttp import web

from hub.control_plane.files.bucket import Bucket
from hub.settings import Settings
from tests.standins.base import StandIn


class Listener(StandIn):
    def routes(self):
        return [web.delete("/{_:.*}", self.deleted)]

    async def deleted(self, request):
        return web.Response(status=204)


async def test_the_servers_own_aws_variables_change_neither_the_place_nor_the_keys(monkeypatch):
    with Listener() as ours, Listener() as another:
        for name, value in {
            "AWS_ENDPOINT_URL_S3": another.url,
            "AWS_ENDPOINT_URL": another.url,
            "AWS_ACCESS_KEY_ID": "from-the-shell",
            "AWS_SECRET_ACCESS_KEY": "from-the-shell",
            "AWS_SESSION_TOKEN": "from-the-shell",
            "AWS_SKIP_SIGNATURE": "true",
            "AWS_VIRTUAL_HOSTED_STYLE_REQUEST": "true",
        }.items():
            monkeypatch.setenv(name, value)
        keys = {"s3_access_key": "ours", "s3_secret_key": "secret"}
        await Bucket(Settings(s3_url="s3://files", s3_endpoint=ours.url, **keys)).remove("one")
    assert another.requests == []
    [request] = ours.requests
    assert request.path == "/files/one" and "Credential=ours/" in request.headers["Authorization"]
    assert "from-the-shell" not in str(request.headers)
