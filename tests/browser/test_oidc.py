import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from joserfc import jwk, jwt
from playwright.sync_api import expect

from annotate.studies.people.members import invite, revoke
from tests.browser.card import Card
from tests.browser.harness import Server
from tests.studies.making import make_study

pytestmark = pytest.mark.slow

ADDRESS = "annotator-a@example.org"


class Provider(BaseHTTPRequestHandler):
    """The authorisation-code flow, vouching at once for `server.claims`."""

    def do_GET(self):
        url, issuer = urlsplit(self.path), self.server.issuer
        if url.path == "/authorize":
            query = dict(parse_qsl(url.query, keep_blank_values=True))
            if "prompt" in query:  # As some providers do.
                self.reply({"error": "invalid_request"}, 400)
                return
            self.server.nonce = query["nonce"]
            back = urlencode({"code": "code", "state": query["state"]})
            self.reply({}, 302, Location=f"{query['redirect_uri']}?{back}")
        elif url.path == "/keys":
            self.reply({"keys": [self.server.key.as_dict(private=False)]})
        else:
            endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
            urls = {name: f"{issuer}/{path}" for name, path in endpoints.items()}
            self.reply({"issuer": issuer, "jwks_uri": f"{issuer}/keys", **urls})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        now, server = int(time.time()), self.server
        claims = {"iss": server.issuer, "sub": "1", "aud": "annotate", "iat": now, "exp": now + 600}
        claims |= {"nonce": server.nonce, **server.claims}
        token = jwt.encode({"alg": "RS256", "kid": "k"}, claims, server.key)
        self.reply({"access_token": "access", "token_type": "Bearer", "id_token": token})

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.issuer = f"http://127.0.0.1:{server.server_port}"
        server.key = jwk.RSAKey.generate_key(2048, {"kid": "k"})
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_an_invited_address_signs_in_through_a_provider_until_revoked(db, visit, provider):
    study = make_study(db, 2)
    invite(study, "annotator-a", email=ADDRESS)
    environment = os.environ | {
        "ANNOTATE_OIDC_METADATA_URL": f"{provider.issuer}/.well-known/openid-configuration",
        "ANNOTATE_OIDC_CLIENT_ID": "annotate",
        "ANNOTATE_OIDC_CLIENT_SECRET": "test-secret",
        "ANNOTATE_OIDC_PROMPT": "",
        "ANNOTATE_OIDC_TRUSTED_ISSUER": provider.issuer,
    }

    def sign_in(verified=True):
        provider.claims = {"email": ADDRESS.upper()}
        if verified is not None:
            provider.claims["email_verified"] = verified
        page.get_by_role("button", name="Sign in with your organisation").click()

    with Server(db, "--no-worker", env=environment) as server:
        page = visit(server.url)
        sign_in(verified=False)
        expect(page.get_by_text("has not verified your address")).to_be_visible()
        page.get_by_role("button", name="Use another account").click()

        sign_in(verified=None)
        Card(page).start().answer("110").saved()

        revoke(study, "annotator-a")
        page.reload()
        sign_in()
        expect(page.get_by_text("Nobody is invited as")).to_be_visible()
