"""An OpenID issuer that hands out tokens as GitHub Actions does, and a MinIO that trusts it."""

import base64
import hashlib
import json
import subprocess
import time
from contextlib import contextmanager

from support.web import Answer, answering
from tools.dev import install, minio

AUDIENCE = "sts.amazonaws.com"


def _encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def openssl(*arguments, stdin=b""):
    install.debian("openssl")
    return subprocess.run(["openssl", *arguments], input=stdin, capture_output=True, check=True).stdout


class Issuer:
    role = f"arn:minio:iam:::role/{_encode(hashlib.sha1(AUDIENCE.encode()).digest())}"

    def __init__(self, folder):
        self.key = folder / "issuer.pem"
        self.key.write_bytes(openssl("genrsa", "2048"))
        self.lifetime = 3600  # MinIO's temporary keys expire with the token
        self.issued = []
        self.address = self.endpoint = None

    @property
    def variables(self):
        return {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.address}/token?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "the-job-s-own-token",
        }

    def token(self, audience=AUDIENCE):
        claims = {
            "iss": self.address,
            "sub": "repo:me/demo",
            "aud": audience,
            "exp": int(time.time()) + self.lifetime,
        }
        text = ".".join(_encode(json.dumps(part).encode()) for part in ({"alg": "RS256", "kid": "1"}, claims))
        self.issued.append(
            f"{text}.{_encode(openssl('dgst', '-sha256', '-sign', self.key, stdin=text.encode()))}"
        )
        return self.issued[-1]

    def answer(self, request):
        if request.path == "/keys":
            modulus = openssl("rsa", "-in", self.key, "-modulus", "-noout").decode().partition("=")[2]
            value = {
                "keys": [
                    {"kty": "RSA", "kid": "1", "e": "AQAB", "n": _encode(bytes.fromhex(modulus.strip()))}
                ]
            }
        elif request.path != "/token":
            value = {"issuer": self.address, "jwks_uri": f"{self.address}/keys"}
        elif request.headers["authorization"] == "Bearer the-job-s-own-token":
            value = {"value": self.token(request.query["audience"])}
        else:
            return Answer(403)
        return Answer(200, json.dumps(value).encode(), {"content-type": "application/json"})


@contextmanager
def serve(folder):
    issuer = Issuer(folder)
    with answering(issuer.answer) as issuer.address:
        trust = {
            "MINIO_IDENTITY_OPENID_CONFIG_URL": f"{issuer.address}/.well-known/openid-configuration",
            "MINIO_IDENTITY_OPENID_CLIENT_ID": AUDIENCE,
            "MINIO_IDENTITY_OPENID_ROLE_POLICY": "readwrite",
        }
        with minio.serve(trust) as issuer.endpoint:
            yield issuer
