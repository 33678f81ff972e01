"""A MinIO server on loopback, for the tests and the upload benchmark."""

import http.client
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from tools.dev import install

KEY = "testkey"
SECRET = "testsecret123"


def aws_variables(endpoint: str) -> dict[str, str | None]:
    """They keep an AWS client away from this machine's own settings. None means that it is to be unset."""
    inherited = {name: None for name in os.environ if name.startswith(("AWS_", "ACTIONS_ID_TOKEN_"))}
    return {
        **inherited,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def _is_ready(address: str) -> bool:
    try:
        with closing(http.client.HTTPConnection(address, timeout=5)) as connection:
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200
    except OSError:
        return False


@contextmanager
def serve(variables: Mapping[str, str] | None = None) -> Iterator[str]:
    """Yields the server's address. Its data is removed afterwards."""
    program = install.conda("minio", "minio-server") / "bin/minio"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = {
        "PATH": os.environ["PATH"],
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        **(variables or {}),
    }
    with tempfile.TemporaryDirectory(prefix="minio-") as folder, Path(folder, "log").open("wb") as log:
        argv = [str(program), "server", "--quiet", "--address", address, "--certs-dir", "certs", "data"]
        with subprocess.Popen(
            argv, cwd=folder, env={**env, "HOME": folder}, stdout=log, stderr=log
        ) as server:
            try:
                deadline = time.monotonic() + 120
                while not _is_ready(address):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"MinIO did not start:\n{Path(folder, 'log').read_text()}")
                    time.sleep(0.1)
                yield f"http://{address}"
            finally:
                server.kill()
