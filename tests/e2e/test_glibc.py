"""The real nvcc of CUDA 13.0 on a system with glibc 2.42, whose math.h clashes with CUDA's."""

import subprocess

import pytest
from support import cuda
from support.projects import finding_ids, write

SOURCE = """
    #include <cmath>
    #include <cstdio>
    __global__ void invert(float* x) { *x = rsqrtf(*x); }
    int main() { std::printf("%g", rsqrt(16.0f)); }
"""


@pytest.fixture
def new_glibc(tmp_path):
    """Variables that lay what glibc 2.42 adds, in the form that it has there, over this system's headers."""
    headers = {
        "features.h": "#include_next <features.h>\n#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ 42\n",
        "bits/mathcalls.h": "#include_next <bits/mathcalls.h>\n__MATHCALL (rsqrt,, (_Mdouble_ __x));\n",
    }
    library = {"CMakeLists.txt": "", "gpuwheel.toml": "[library]\n", "k.cu": SOURCE}
    write(tmp_path, library)
    return {"CPLUS_INCLUDE_PATH": write(tmp_path / "glibc", headers), "GPUWHEEL_INSTALL_TOOLKITS": "0"}


def test_a_system_toolkit_that_clashes_is_refused_with_the_true_cause(gpuwheel, tmp_path, new_glibc):
    nvcc = [cuda.toolkit() / "bin/nvcc", "-c", "k.cu"]
    failed = subprocess.run(nvcc, cwd=tmp_path, env={"PATH": "/usr/bin", **new_glibc}, capture_output=True)
    assert (
        gpuwheel("explain", "-", "--json", stdin=failed.stderr).json["findings"][0]["id"] == "glibc-too-new"
    )

    variables = {**new_glibc, "GPUWHEEL_CUDA_ROOTS": cuda.toolkit()}
    (cell,) = gpuwheel("build", "--backend", "cu130", "--json", env=variables, status=1).json["cells"]
    assert finding_ids(cell) == ["glibc-too-new"]


def test_gpuwheels_own_toolkit_is_mended_and_its_hard_links_are_not(gpuwheel, tmp_path, new_glibc):
    own = gpuwheel.home / "toolkits/cu130"
    own.parent.mkdir(parents=True)
    # As an earlier gpuwheel left it, with the headers linked into uv's cache.
    subprocess.run(["cp", "-a", "--reflink=auto", cuda.toolkit(), own], check=True)
    subprocess.run(["cp", "-al", own / "include/crt", tmp_path / "uv-cache"], check=True)
    before = {file: file.read_bytes() for file in (tmp_path / "uv-cache").glob("math_functions.*")}
    assert len(before) == 2

    system = {"GPUWHEEL_CUDA_ROOTS": cuda.toolkit()}
    for variables in ({**new_glibc, **system}, {"GPUWHEEL_CUDA_ROOTS": "", "GPUWHEEL_INSTALL_TOOLKITS": "0"}):
        gpuwheel("run", "--backend", "cu130", "--", "nvcc", "-rdc=true", "k.cu", "-o", "k", env=variables)
        assert subprocess.check_output([tmp_path / "k"], text=True) == "0.25"
    assert {file: file.read_bytes() for file in before} == before
