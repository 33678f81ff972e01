"""`gpuwheel toolkit` against mirrors on loopback."""

import hashlib
import io
import json
import os
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import layouts, windows_parts
from support.index import pure_wheel, serve
from support.packing import pack
from support.program import wait_until
from support.projects import KERNEL, write
from support.web import hanging_once

COMPILER = {"cuda_nvcc", "cuda_cudart"}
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


@pytest.fixture
def mirror(either_gpuwheel):
    with Mirror(either_gpuwheel.system) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        server.add_release("12.8.1")
        either_gpuwheel.variables.update(GPUWHEEL_CUDA_MIRROR=server.url, GPUWHEEL_CUDA_ROOTS="none")
        yield server
        server.shutdown()


def installed(gpuwheel):
    toolkits = gpuwheel("toolkit", "list", "--json").json["toolkits"]
    return [toolkit["backend"] for toolkit in toolkits if toolkit["origin"] == "gpuwheel"]


def test_only_what_is_needed_side_by_side_and_once(either_gpuwheel, mirror):
    gpuwheel = either_gpuwheel
    mirror.add_release("12.6.2")
    assert "cuda_nvcc" in gpuwheel("toolkit", "install", "12.6", "--compiler-only").err
    assert mirror.fetched() == COMPILER
    gpuwheel("toolkit", "install", "cu128")
    assert mirror.fetched() == COMPILER | TORCH_LIBRARIES.keys()
    mirror.requests.clear()
    gpuwheel("toolkit", "install", "cu128")
    assert mirror.requests == []
    assert installed(gpuwheel) == ["cu128", "cu126"]
    gpuwheel("toolkit", "remove", "cu126")
    assert installed(gpuwheel) == ["cu128"]
    gpuwheel("toolkit", "remove", "cu126", status=1)


def test_a_cut_connection_is_resumed_and_a_failed_install_loses_no_download(either_gpuwheel, mirror):
    mirror.cut, mirror.gone = {"cuda_nvcc"}, {"libcublas"}
    either_gpuwheel("toolkit", "install", "cu128", status=1)
    assert [start > 0 for path, start in mirror.requests if path.startswith("cuda_nvcc")] == [False, True]
    assert installed(either_gpuwheel) == []
    mirror.gone.clear()
    mirror.requests.clear()
    either_gpuwheel("toolkit", "install", "cu128")
    assert mirror.fetched() == {"libcublas"}


def test_kill_9_in_an_install_keeps_the_old_toolkit_and_half_a_download(either_gpuwheel, mirror):
    gpuwheel, toolkits = either_gpuwheel, either_gpuwheel.home / "toolkits"
    gpuwheel("toolkit", "install", "cu128", "--compiler-only")
    header = os.urandom(1_000_000)  # more than WinHTTP waits for before it hands any over
    mirror.add("12.8.1", "libcublas", {"include/cublas_v2.h": header})
    with hanging_once(mirror.files.get, "libcublas") as (url, offsets):
        with gpuwheel.start("toolkit", "install", "cu128", "--mirror", url) as process:
            wait_until(lambda: any(p.stat().st_size for p in toolkits.glob("*/libcublas*.part")), process)
            process.kill()
        assert installed(gpuwheel) == ["cu128"]
        gpuwheel("toolkit", "install", "cu128", "--mirror", url)
    assert [offset > 0 for offset in offsets] == [False, True]
    assert (toolkits / "cu128/include/cublas_v2.h").read_bytes() == header
    assert [path.name for path in toolkits.iterdir() if path.is_dir()] == ["cu128"]


@pytest.mark.parametrize(
    ("files", "changes", "message"),
    [
        ({"include/cublas_v2.h": ""}, {"sha256": "0" * 64}, "SHA-256"),
        ({"include/cublas_v2.h": ""}, {"sha256": ""}, "no SHA-256"),
        ({"include/cublas_v2.h": ""}, {"relative_path": "../escaped"}, "not a plain path"),
        ({"../../../escaped": ""}, {}, "escaped"),
        ({"README": ""}, {}, "lacks cublas_v2.h"),
    ],
    ids=["wrong hash", "no hash", "manifest climbs", "archive climbs", "incomplete"],
)
def test_a_bad_download_installs_nothing(either_gpuwheel, mirror, tmp_path, files, changes, message):
    mirror.add("12.8.1", "libcublas", files, **changes)
    result = either_gpuwheel("toolkit", "install", "cu128", status=None)
    assert result.status != 0
    assert message in result.err
    assert [*tmp_path.rglob("escaped"), *tmp_path.rglob("nvcc*")] == []


@pytest.mark.parametrize("either_gpuwheel", ["linux"], indirect=True)
def test_run_in_pytorchs_source_installs_what_it_names_and_keeps_it(either_gpuwheel, mirror, tmp_path):
    write(tmp_path, layouts.pytorch_source())
    result = either_gpuwheel("run", "--backend", "cu128", "--", "nvcc", "--version")
    assert "Downloading CUDA 12.8" in result.err
    assert "V12.8.1" in result.out
    either_gpuwheel("toolkit", "install", "cu128", "--compiler-only", "--with", "npp")
    headers = {file.name for file in (either_gpuwheel.home / "toolkits/cu128/include").iterdir()}
    assert {"cufft.h", "npp.h", "cublas_v2.h"} <= headers


@pytest.mark.parametrize("arguments", [["cpu"], ["cu102"], ["cuda"], ["cu128", "--with", "cuff"]])
def test_what_cannot_be_installed_is_bad_usage(gpuwheel, arguments):
    with serve(gpuwheel.folder) as url:
        table = f'[cuda.archives]\nurl = "{url}"\n'
        write(gpuwheel.home, {"data/toolchain.toml": table})
        assert "error" in gpuwheel("toolkit", "install", *arguments, status=2).err


def test_nvidias_wheels_become_a_toolkit_that_links(gpuwheel, tmp_path):
    gpuwheel.variables.update(GPUWHEEL_CUDA_ROOTS="", LIBRARY_PATH=None)
    gpuwheel("toolkit", "install", "cu130", "--compiler-only")
    driver = "#include <cuda.h>\nint start() { CUdeviceptr p; return cuMemAlloc(&p, 1); }\n"
    write(tmp_path, {"CMakeLists.txt": "", "gpuwheel.toml": "[library]\n", "k.cu": KERNEL + driver})
    link = ("-shared", "-Xcompiler=-fPIC", "-cudart=shared", "-lcuda", "-Xlinker=--no-undefined")
    gpuwheel("run", "--backend", "cu130", "--", "nvcc", "k.cu", *link, "-o", "k.so")
    needed = subprocess.run(["readelf", "-d", tmp_path / "k.so"], capture_output=True, text=True).stdout
    assert "libcuda.so.1" in needed
    assert "libcudart.so.13" in needed


def test_the_rocm_pip_sdk_comes_through_uv_and_gains_gpus(gpuwheel, tmp_path):
    unpack = f"""
import pathlib, sys
assert sys.argv[1:] == ["init"]
for name, text in {layouts.rocm("7.14") | {"bin/hipcc": ""}!r}.items():
    file = pathlib.Path(__file__).parents[1] / "_rocm_sdk_devel" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
"""
    index = tmp_path / "index"
    extras = "Provides-Extra: libraries\nProvides-Extra: devel\n"
    for gpu in ("gfx1100", "gfx1201"):
        extras += f"Provides-Extra: device-{gpu}\n"
        extras += f"Requires-Dist: rocm-sdk-device-{gpu}; extra == 'device-{gpu}'\n"
        pure_wheel(index / f"rocm-sdk-device-{gpu}", f"rocm_sdk_device_{gpu}", "7.14.0", {f"{gpu}.txt": ""})
    files = {"rocm_sdk/__main__.py": unpack.encode()}
    pack(index / "rocm", files, name="rocm", version="7.14.0", tag="py3-none-any", metadata=extras)
    with serve(index) as url:

        def kernels_after_installing(gpu):
            env = {"UV_DEFAULT_INDEX": url, "UV_NO_CACHE": "1"}
            gpuwheel("toolkit", "install", "rocm7.14", "--mirror", url, "--arch", gpu, env=env)
            return {file.stem for file in (gpuwheel.home / "toolkits/rocm7.14").glob("gfx*.txt")}

        assert kernels_after_installing("RX 7900 XTX") == {"gfx1100"}
        assert kernels_after_installing("gfx1201") == {"gfx1100", "gfx1201"}
    assert "rocm7.14" in installed(gpuwheel)
