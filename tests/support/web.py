"""Loopback servers whose answers a function gives."""

import http.client
import socket
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))


@dataclass
class Answer:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut: bool = False  # half of the body is sent
    hangs: bool = False  # and then nothing, until the client has gone


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients are killed and refuse certificates here."""


@contextmanager
def answering(answer, tls=None):
    """Yields the address. When `answer` returns None, the connection is cut."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle_any(self):
            length = int(self.headers.get("content-length", 0))
            body = self.rfile.read(length)
            reply = (
                answer(Request(self.command, self.path, self.headers, body)) if len(body) == length else None
            )
            if reply:
                self.send_response_only(reply.status)
                for name, value in {**reply.headers, "content-length": len(reply.body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut else reply.body)
                if reply.hangs:
                    self.rfile.read(1)
            if not reply or reply.cut:
                self.close_connection = True
                self.connection.shutdown(socket.SHUT_RDWR)

        do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = handle_any

    with _Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def hanging_once(files, pattern):
    """Serves `files(path)`, and hangs half way through the first answer for a path that holds `pattern`.

    Yields the address, and the offsets from which such paths were asked for.
    """
    offsets = []

    def answer(request):
        data, start = files(request.path[1:]), int(request.headers.get("range", "bytes=0-")[6:-1])
        if data is None:
            return Answer(404)
        if pattern in request.path:
            offsets.append(start)
            if len(offsets) == 1:
                return Answer(body=data, cut=True, hangs=True)
        if start:
            return Answer(206, data[start:], {"content-range": f"bytes {start}-{len(data) - 1}/{len(data)}"})
        return Answer(body=data)

    with answering(answer) as url:
        yield url, offsets


def forward(request, endpoint):
    """The answer of the server at `endpoint`. The Host header stays, so that a signature still holds."""
    with closing(http.client.HTTPConnection(urlsplit(endpoint).netloc, timeout=120)) as connection:
        connection.request(request.method, request.target, request.body, dict(request.headers))
        response = connection.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders()}
        for name in ("transfer-encoding", "connection"):
            headers.pop(name, None)
        return Answer(response.status, response.read(), headers)
