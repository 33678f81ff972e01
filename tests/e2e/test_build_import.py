"""The gate imports the package, and takes the build machine's folders out of the binaries."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from support.index import pure_wheel, stand_in_torch
from support.packing import assert_record_is_true
from support.projects import CELL, finding_ids, plain_project, write

from tools.dev.shell import ROOT

CPU_CELL = ("--python", "3.11", "--torch", "2.7.1", "--backend", "cpu")
SETUP = """
    from setuptools import Extension, find_namespace_packages, setup
    setup(name="NAME", version="1.0", packages=find_namespace_packages(exclude=["build*"]), MORE)
"""


@pytest.fixture
def build(gpuwheel, tmp_path):
    stand_in_torch(tmp_path / "mirror", "2.7.1+cpu", None)

    def run(files, *, name="plain", more="", env=None):
        setup = SETUP.replace("NAME", name).replace("MORE", more)
        project = plain_project(tmp_path / "p", files={"setup.py": setup, **files})
        variables = {"GPUWHEEL_TORCH_INDEX": tmp_path / "mirror", **(env or {})}
        (cell,) = gpuwheel("build", project, *CPU_CELL, "--json", env=variables, status=None).json["cells"]
        assert bool(list(tmp_path.glob("dist/*.whl"))) == (not finding_ids(cell))
        return cell

    return run


def test_a_package_that_cannot_be_imported_is_refused(build):
    for source, words in {
        "../common/ops.py": "SyntaxError",
        "from . import _C": "cannot import name '_C'",
        "import plain.ops": "No module named 'plain.ops'",
        "import plain_cuda": "No module named 'plain_cuda'",
        "import torch._six": "No module named 'torch._six'",
        "import os; os.abort()": "status 134",
        "import os; os._exit(0)": "status 0",
        "raise SystemExit('bye')": "SystemExit: bye",
    }.items():
        (fault,) = [
            one for one in build({"plain/__init__.py": source})["findings"] if one["severity"] == "error"
        ]
        assert fault["id"] == "import-failed"
        assert words in fault["message"]


def test_what_this_machine_lacks_excuses_the_import(build):
    for source in (
        "try:\n    import einops\nexcept ImportError:\n    raise RuntimeError('install einops')",
        "import vendor.absent",
        "import subprocess; subprocess.run(['/absent/nvidia-smi'])",
    ):
        cell = build({"plain/__init__.py": source, "vendor/ours/__init__.py": ""})
        assert (finding_ids(cell), finding_ids(cell, "warning")) == ([], ["import-not-finished"])


def test_a_dependency_that_the_package_looks_for_is_installed(build, tmp_path):
    pure_wheel(tmp_path / "links", "helper", "1.0", {})
    source = "import importlib.metadata as m\nassert 'helper' in [d.name for d in m.distributions()]"
    links = {"UV_FIND_LINKS": tmp_path / "links"}
    cell = build({"plain/__init__.py": source}, more="install_requires=['helper==1.0']", env=links)
    assert (cell["status"], finding_ids(cell, "warning")) == ("built", [])


def test_strays_are_left_alone_and_the_import_sees_no_credential(build):
    files = {
        "plain/__init__.py": "import os; assert 'HF_TOKEN' not in os.environ",
        "tests/__init__.py": "1 / 0",
        "vendor/attn/__init__.py": "",
    }
    assert build(files, name="other-name", env={"HF_TOKEN": "made-up"})["status"] == "built"
    cell = build({**files, "vendor/attn/__init__.py": "1 / 0"}, name="vendor-attn")
    assert [one["message"] for one in cell["findings"] if one["severity"] == "error"] == [
        "`import vendor.attn` fails: ZeroDivisionError: division by zero"
    ]


def test_a_package_may_ask_for_a_gpu_but_that_hides_no_fault(builder, tmp_path):
    asks = "import torch\nassert torch.cuda.is_available(), 'kein Beschleuniger'\n"
    for rest, errors in {
        "torch.zeros(1).cuda()": [],
        "torch.cuda.get_device_name()\nimport plain.ops": ["import-failed"],
    }.items():
        project = plain_project(tmp_path / "p", files={"plain/__init__.py": asks + rest})
        hidden = {"CUDA_VISIBLE_DEVICES": ""}
        result = builder("build", project, *CELL, "--arch", "8.0", "--json", env=hidden, status=len(errors))
        assert finding_ids(result.json["cells"][0]) == errors


def test_an_import_that_hangs_is_ended(tmp_path):
    """The script alone, since a build waits ten minutes."""
    write(tmp_path, {"site/slow.py": "import time; time.sleep(100)"})
    request = {"site": str(tmp_path / "site"), "packages": ["slow"], "seconds": 1, "answer": "answer.json"}
    write(
        tmp_path,
        {"load.json": json.dumps({**request, "binaries": [], "drivers": [], "gpus": [], "stub": ""})},
    )
    script = [sys.executable, "-B", ROOT / "data/python/start.py", "load_check", "load.json"]
    subprocess.run(
        script, cwd=tmp_path, env={**os.environ, "GPUWHEEL_OVERLAYS": request["site"]}, check=True, timeout=20
    )
    (package,) = json.loads((tmp_path / "answer.json").read_text())["packages"]
    assert package["error"] == "it did not end within 1 s"


@pytest.mark.parametrize(
    ("run_path", "left"),
    [
        ("/home/builder/lib", None),
        ("/home/builder/x:$ORIGIN/lib", "$ORIGIN/lib"),
        (
            "$ORIGIN:/home/builder/env/site-packages/torch/lib:/home/builder/lib",
            "$ORIGIN:$ORIGIN/../torch/lib",
        ),
    ],
)
def test_the_builders_run_paths_are_taken_out(build, tmp_path, run_path, left):
    # The linker stores the name `lib` as the end of the run path.
    files = {"k.c": "int lib(void) { return 42; }", "plain/__init__.py": ""}
    module = f"Extension('plain.k', ['k.c'], extra_link_args=['-Wl,-rpath,{run_path}'])"
    wheel = build(files, more=f"ext_modules=[{module}]")["artifact"]
    assert_record_is_true(wheel)
    with zipfile.ZipFile(wheel) as archive:
        (member,) = [one for one in archive.infolist() if one.filename.endswith(".so")]
        assert b"/home/builder" not in archive.read(member)
        assert member.external_attr >> 16 & 0o100
        library = archive.extract(member, tmp_path / "unpacked")
    lines = subprocess.check_output(["readelf", "-d", library], text=True).splitlines()
    assert [line.split("[")[1][:-1] for line in lines if "PATH)" in line] == ([left] if left else [])
    subprocess.run(
        [sys.executable, "-c", f"import ctypes; assert ctypes.CDLL({library!r}).lib() == 42"], check=True
    )


def test_a_library_that_only_the_builder_has_is_missed(build, tmp_path):
    write(tmp_path, {"helper.c": "int helper(void) { return 1; }"})
    subprocess.run(["gcc", "-shared", "helper.c", "-o", "libhelper.so"], cwd=tmp_path, check=True)
    places = f"library_dirs=['{tmp_path}'], runtime_library_dirs=['{tmp_path}']"
    module = f"Extension('plain.k', ['k.c'], libraries=['helper'], {places})"
    cell = build(
        {"k.c": "int helper(void); int f(void) { return helper(); }"}, more=f"ext_modules=[{module}]"
    )
    assert finding_ids(cell) == ["dll-not-found"]
