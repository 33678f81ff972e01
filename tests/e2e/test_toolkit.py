"""`gpuwheel toolkit` against mirrors on loopback."""

import os
import subprocess

import pytest
from support import layouts
from support.index import serve
from support.program import wait_until
from support.projects import KERNEL, write
from support.toolkit_mirrors import TORCH_LIBRARIES, add_rocm_sdk, serve_cuda
from support.web import hanging_once

COMPILER = {"cuda_nvcc", "cuda_cudart"}


@pytest.fixture
def mirror(either_gpuwheel):
    with serve_cuda(either_gpuwheel.system) as server:
        either_gpuwheel.variables.update(GPUWHEEL_CUDA_MIRROR=server.url, GPUWHEEL_CUDA_ROOTS="none")
        yield server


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
    index = tmp_path / "index"
    add_rocm_sdk(index)
    with serve(index) as url:

        def kernels_after_installing(gpu):
            env = {"UV_DEFAULT_INDEX": url, "UV_NO_CACHE": "1"}
            gpuwheel("toolkit", "install", "rocm7.14", "--mirror", url, "--arch", gpu, env=env)
            return {file.stem for file in (gpuwheel.home / "toolkits/rocm7.14").glob("gfx*.txt")}

        assert kernels_after_installing("RX 7900 XTX") == {"gfx1100"}
        assert kernels_after_installing("gfx1201") == {"gfx1100", "gfx1201"}
    assert "rocm7.14" in installed(gpuwheel)
