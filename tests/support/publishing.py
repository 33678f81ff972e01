"""Small wheels to publish, and the real installers to get them back with."""

import hashlib
import os
import subprocess
import sys
from html.parser import HTMLParser
from urllib.parse import urljoin
from urllib.request import urlopen

from support.packing import pack
from tools.dev.build import use_build_tools

# The wheels' labels claim CUDA, and they hold only Python.
LENIENT = "--allow-no-device-code"
# For files that only have an archive's name.
UNCHECKED = "--no-archive-check"


def labelled_wheel(folder, version="1.0+cu130torch2.11", *, name="demo", tag="py3-none-any", text=""):
    files = {f"{name}/__init__.py": f"VERSION = {version!r}\n{text}".encode()}
    return pack(folder, files, name=name, version=version, tag=tag, metadata="Requires-Python: >=3.8,<4\n")


def actions(result):
    return [file["action"] for file in result.json["files"]]


def installer_variables():
    """Without this machine's own indexes and settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
    quiet = {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_CACHE_DIR": "1"}
    return {**kept, **quiet, "UV_NO_CONFIG": "1", "UV_NO_CACHE": "1", "UV_PYTHON": sys.executable}


def install(installer, requirement, index, target, *options):
    """Returns the versions that `pip` or `uv` put into `target`."""
    program = [sys.executable, "-m", "pip"] if installer == "pip" else [use_build_tools() / "uv", "pip"]
    command = [*program, "install", "-q", requirement, "--index-url", index, "--target", target, *options]
    subprocess.run(command, env=installer_variables(), check=True)
    return [folder.stem.partition("-")[2] for folder in target.glob("*.dist-info")]


def links(page):
    found = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attrs):
            if tag == "a":
                found.append(dict(attrs))

    Parser().feed(page.decode())
    return found


def checked_links(url):
    """Those of a project's page, each of which leads to the bytes that it promises."""

    def get(address):
        with urlopen(address) as response:
            return response.read()

    found = links(get(url))
    for link in found:
        address, _, digest = urljoin(url, link["href"]).partition("#sha256=")
        assert hashlib.sha256(get(address)).hexdigest() == digest
        if "data-core-metadata" in link:
            assert (
                link["data-core-metadata"]
                == f"sha256={hashlib.sha256(get(address + '.metadata')).hexdigest()}"
            )
    return found
