"""Stand-ins for the servers that CUDA and AMD's pip SDK come from."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import layouts, windows_parts
from support.index import pure_wheel
from support.packing import pack

TORCH_LIBRARIES = {"libcublas": "cublas_v2.h", "libcusparse": "cusparse.h", "libcusolver": "cusolverDn.h"}


def archive_of(system, files):
    content = io.BytesIO()
    members = {name: data if isinstance(data, bytes) else data.encode() for name, data in files.items()}
    if system == "windows":
        with zipfile.ZipFile(content, "w") as archive:
            for name, data in members.items():
                archive.writestr(f"top-archive/{name}", data)
    else:
        with tarfile.open(fileobj=content, mode="w:xz") as archive:
            for name, data in members.items():
                member = tarfile.TarInfo(f"top-archive/{name}")
                member.size, member.mode = len(data), 0o755
                archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


class Mirror(ThreadingHTTPServer):
    """NVIDIA's layout. It stops half way through the next answer for each of `cut`, and refuses `gone`."""

    def __init__(self, system):
        super().__init__(("127.0.0.1", 0), MirrorHandler)
        self.system, self.url = system, f"http://127.0.0.1:{self.server_port}"
        self.files, self.manifests, self.requests, self.cut, self.gone = {}, {}, [], set(), set()

    def add(self, release, component, files, **changes):
        platform, suffix = f"{self.system}-x86_64", "zip" if self.system == "windows" else "tar.xz"
        path = f"{component}/{platform}/{component}-{platform}-{release}-archive.{suffix}"
        data = self.files[path] = archive_of(self.system, files)
        entry = {"relative_path": path, "sha256": hashlib.sha256(data).hexdigest(), "size": str(len(data))}
        manifest = self.manifests.setdefault(release, {"release_date": "2025-03-05"})
        manifest[component] = {"version": release, platform: entry | changes}
        self.files[f"redistrib_{release}.json"] = json.dumps(manifest).encode()

    def add_release(self, release):
        files = layouts.linux_cuda(release)
        if self.system == "windows":
            files["bin/nvcc.exe"] = (windows_parts.stand_ins() / "tool.exe").read_bytes()
            files["bin/nvcc.exe.--version.txt"] = layouts.nvcc_banner(release)
        for component, header in {**TORCH_LIBRARIES, "libcufft": "cufft.h", "libnpp": "npp.h"}.items():
            self.add(release, component, {f"include/{header}": files.pop(f"include/{header}", "")})
        self.add(release, "cuda_cudart", {"include/cuda_runtime.h": files.pop("include/cuda_runtime.h")})
        self.add(release, "cuda_nvcc", files)

    def fetched(self):
        return {path.split("/")[0] for path, _ in self.requests if "/" in path}


class MirrorHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        path, component = self.path[1:], self.path.split("/")[1]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.requests.append((path, start))
        if path not in self.server.files or component in self.server.gone:
            return self.send_error(404)
        data = self.server.files[path]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(data) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        self.end_headers()
        end = len(data) // 2 if component in self.server.cut else len(data)
        self.server.cut.discard(component)
        self.wfile.write(data[start:end])


@contextmanager
def serve_cuda(system):
    """Yields a Mirror that has CUDA 12.8.1."""
    with Mirror(system) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        server.add_release("12.8.1")
        try:
            yield server
        finally:
            server.shutdown()


def add_rocm_sdk(index):
    """Lays ROCm 7.14 out in the folder of a package index, with the kernels of two GPUs."""
    unpack = f"""
import pathlib, sys
assert sys.argv[1:] == ["init"]
for name, text in {layouts.rocm("7.14") | {"bin/hipcc": ""}!r}.items():
    file = pathlib.Path(__file__).parents[1] / "_rocm_sdk_devel" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
"""
    extras = "Provides-Extra: libraries\nProvides-Extra: devel\n"
    for gpu in ("gfx1100", "gfx1201"):
        extras += f"Provides-Extra: device-{gpu}\n"
        extras += f"Requires-Dist: rocm-sdk-device-{gpu}; extra == 'device-{gpu}'\n"
        pure_wheel(index / f"rocm-sdk-device-{gpu}", f"rocm_sdk_device_{gpu}", "7.14.0", {f"{gpu}.txt": ""})
    files = {"rocm_sdk/__main__.py": unpack.encode()}
    pack(index / "rocm", files, name="rocm", version="7.14.0", tag="py3-none-any", metadata=extras)
