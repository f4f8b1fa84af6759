"""oidc-provider-mock on loopback. It ignores PKCE, so Authlib's own check is put in front of it."""

import os
import threading
from contextlib import contextmanager
from unittest.mock import patch

import flask
import oidc_provider_mock
from authlib.oauth2.rfc7636.challenge import compare_s256_code_challenge
from jinja2 import ChoiceLoader, DictLoader
from werkzeug.serving import make_server
from yarl import URL


class Provider:
    def __init__(self, app, url):
        self.url, self._client = url, app.test_client()
        self.challenges = {}
        self.proofs = 0
        self.refusals = []  # Answers for the next token requests, as (body, status).
        app.before_request(self._require_pkce)
        app.after_request(self._remember_challenge)

    def register(self, redirect_uri):
        made = self._client.post("/oauth2/clients", json={"redirect_uris": [redirect_uri]}).json
        return made["client_id"], made["client_secret"]

    def user(self, subject, **claims):
        assert self._client.put(f"/users/{subject}", json=claims).status_code == 204

    def _remember_challenge(self, response):
        if code := URL(response.location or "").query.get("code"):
            assert flask.request.args["code_challenge_method"] == "S256"
            self.challenges[code] = flask.request.args["code_challenge"]
        elif response.location:  # It leaves `state` out of a denial, against RFC 6749.
            state = flask.request.args["state"]
            response.location = str(URL(response.location).update_query(state=state))
        return response

    def _require_pkce(self):
        if flask.request.path == "/favicon.ico":
            return "", 204
        if self.refusals and "code" in flask.request.form:
            return self.refusals.pop(0)
        if challenge := self.challenges.get(flask.request.form.get("code")):
            if not compare_s256_code_challenge(flask.request.form["code_verifier"], challenge):
                return {"error": "invalid_grant", "error_description": "PKCE failed"}, 400
            self.proofs += 1
        return None


@contextmanager
def provider():
    app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
    # Its own frame loads a stylesheet from the internet.
    bare = DictLoader({"_base.html": "<main>{% block content %}{{ content }}{% endblock %}</main>"})
    app.jinja_env.loader = ChoiceLoader([bare, app.jinja_env.loader])
    server = make_server("127.0.0.1", 0, app, threaded=True)
    running = Provider(app, f"http://127.0.0.1:{server.server_port}")
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        with patch.dict(os.environ, AUTHLIB_INSECURE_TRANSPORT="1"):
            yield running
    finally:
        server.shutdown()
        thread.join()
