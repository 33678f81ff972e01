"""A package index on loopback, and wheels to put in it."""

import base64
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from support.packing import pack


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send_head(self):
        login = self.server.login
        if login and self.headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
            return self.send_error(401)
        return super().send_head()


@contextmanager
def serve(folder, login=None):
    """Yields the address. A folder's listing is a valid index page. `login` is `name:password`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=str(folder))) as server:
        server.login = login
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def pure_wheel(folder, name, version, files):
    members = {path: text.encode() for path, text in files.items()}
    return pack(folder, members, name=name, version=version, tag="py3-none-any")


def stand_in_torch(folder, version, cuda, hip=None):
    """For the builds of torch that only its own index has. It tells its version, and no more."""
    facts = f"__version__ = {version!r}\ncuda: 'str | None' = {cuda!r}\nhip = {hip!r}\n"
    return pure_wheel(folder, "torch", version, {"torch/__init__.py": "", "torch/version.py": facts})
