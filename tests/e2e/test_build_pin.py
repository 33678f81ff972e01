"""A wheel says which torch it needs, and installers keep to that."""

import subprocess
from pathlib import Path

import pytest
from support.index import stand_in_torch
from support.projects import member, plain_project

from tools.dev.build import use_build_tools

# Weak, so that the stand-in for torch need not define them.
FULL, STABLE, PLAIN = "_ZN3c105emptyEl", "aoti_torch_empty", "unrelated"


def build(gpuwheel, folder, symbol, torch="2.7.1", requires=(), config=""):
    stand_in_torch(folder / "mirror", f"{torch}+cpu", None)
    setup = f"""
        from setuptools import Extension, setup
        setup(name="plain", version="1.0", install_requires={list(requires)},
              ext_modules=[Extension("k", ["k.c"])])
    """
    source = f"__attribute__((weak)) int {symbol}(void);\nint f(void) {{ return {symbol}(); }}"
    project = plain_project(folder / "p", config, {"setup.py": setup, "k.c": source})
    cell = ("--python", "3.11", "--torch", torch, "--backend", "cpu", "--json")
    result = gpuwheel("build", project, *cell, env={"GPUWHEEL_TORCH_INDEX": folder / "mirror"})
    return Path(result.json["cells"][0]["artifact"])


@pytest.mark.parametrize(
    ("symbol", "options", "expected"),
    [
        (PLAIN, {"requires": ["torch"]}, ["torch"]),
        (FULL, {"requires": ["torch"], "config": 'pin-torch = "none"'}, ["torch"]),
        (FULL, {"requires": ["torch>=2.7.1"]}, ["torch==2.7.*", "torch>=2.7.1"]),
        (FULL, {"requires": ["torch==2.6.0"]}, ["torch==2.7.*"]),
        (FULL, {"torch": "2.8.0.dev20250601"}, ["torch==2.8.0.dev20250601"]),
        (STABLE, {"config": 'label = "torch2.6andhigher"'}, ["torch>=2.6"]),
    ],
)
def test_the_pin_follows_the_binaries(gpuwheel, tmp_path, symbol, options, expected):
    lines = member(build(gpuwheel, tmp_path, symbol, **options), "METADATA").splitlines()
    assert sorted(line.split(": ")[1] for line in lines if line.startswith("Requires-Dist")) == expected


@pytest.mark.parametrize(("symbol", "newest"), [(FULL, "2.7.2"), (STABLE, "2.8.0")])
def test_installers_put_the_wheel_beside_no_other_torch(gpuwheel, tmp_path, symbol, newest):
    wheel = build(gpuwheel, tmp_path, symbol, requires=["torch"])
    too_old = stand_in_torch(tmp_path / "links", "2.6.0+cpu", None)
    for version in ("2.7.2+cpu", "2.8.0+cpu"):
        stand_in_torch(tmp_path / "links", version, None)
    uv = use_build_tools() / "uv"
    python = next(gpuwheel.home.glob("envs/*/bin/python"))
    for name, installer in {"uv": [uv, "pip"], "pip": [uv, "tool", "run", "--python", python, "pip"]}.items():
        common = [
            *installer,
            "install",
            "--no-index",
            "--find-links",
            too_old.parent,
            "--target",
            tmp_path / name,
        ]
        common += ["--python", python] if name == "uv" else []
        assert subprocess.run([*common, wheel, too_old], check=False).returncode == 1
        subprocess.run([*common, wheel], check=True)
        assert [one.name for one in (tmp_path / name).glob("torch-*")] == [f"torch-{newest}+cpu.dist-info"]
