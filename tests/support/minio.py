"""A real MinIO on loopback, and a signed client that owes nothing to gpuwheel's."""

import hashlib
import hmac
import http.client
import json
import time
import uuid
from dataclasses import dataclass
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree

from tools.dev.minio import KEY, SECRET, aws_variables


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def texts(self, name):
        return [node.text for node in ElementTree.fromstring(self.body).iterfind(f".//{{*}}{name}")]


def _authorization(method, path, query, headers):
    names = ";".join(sorted(headers))
    lines = "".join(f"{name}:{value}\n" for name, value in sorted(headers.items()))
    canonical = "\n".join([method, path, query, lines, names, "UNSIGNED-PAYLOAD"])
    scope = f"{headers['x-amz-date'][:8]}/us-east-1/s3/aws4_request"
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    text = f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}"
    key = f"AWS4{SECRET}".encode()
    for step in [*scope.split("/"), text]:
        key = hmac.digest(key, step.encode(), "sha256")
    return f"AWS4-HMAC-SHA256 Credential={KEY}/{scope}, SignedHeaders={names}, Signature={key.hex()}"


class Bucket:
    """A new, empty bucket. `variables` point an AWS client at it, and at nothing else."""

    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self.address = f"s3://{self.name}"
        self.url = f"{endpoint}/{self.name}"
        self.variables = aws_variables(endpoint)
        assert self.request("PUT").status == 200

    def request(self, method, key="", body=None, query=None, headers=None):
        host = urlsplit(self.endpoint).netloc
        path = quote(f"/{self.name}/{key}")
        pairs = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted((query or {}).items()))
        signed = {
            "host": host,
            "x-amz-content-sha256": "UNSIGNED-PAYLOAD",
            "x-amz-date": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()),
            **(headers or {}),
        }
        signed["authorization"] = _authorization(method, path, pairs, signed)
        connection = http.client.HTTPConnection(host, timeout=120)
        try:
            connection.request(method, f"{path}?{pairs}", body, signed)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def keys(self):
        return sorted(self.request("GET", query={"list-type": "2"}).texts("Key"))

    def open_uploads(self):
        return self.request("GET", query={"uploads": ""}).texts("Key")

    def get(self, key):
        reply = self.request("GET", key)
        return reply.body if reply.status == 200 else None

    def put(self, key, body):
        assert self.request("PUT", key, body).status == 200

    def make_public(self):
        statement = {
            "Effect": "Allow",
            "Principal": {"AWS": ["*"]},
            "Action": ["s3:GetObject"],
            "Resource": [f"arn:aws:s3:::{self.name}/*"],
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        assert self.request("PUT", body=policy, query={"policy": ""}).status == 204
