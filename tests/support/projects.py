"""Small projects to build, and the real torch to build them for."""

import subprocess
import zipfile
from pathlib import Path
from textwrap import dedent

CELL = ("--torch", "2.11.0", "--backend", "cu130", "--python", "3.11")

# No torch header, so that it compiles in two seconds.
KERNEL = """
    __global__ void twice(float* x) { x[threadIdx.x] *= 2; }
    extern "C" void launch(float* x) { twice<<<1, 32>>>(x); }
"""


def write(folder, files):
    for name, text in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        if path.read_bytes().startswith(b"#!"):
            path.chmod(0o755)
    return folder


def torch_project(folder, condition="True", files=None, options=""):
    """Compiles its kernel only if `condition` holds, as torchao did."""
    setup = f"""
        import torch
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension

        if {condition}:
            extension = CUDAExtension("tiny._C", ["host.cpp", "kernel.cu"], {options})
        else:
            extension = CppExtension("tiny._C", ["host.cpp"])
        setup(name="tiny", version="1.0", packages=["tiny"], ext_modules=[extension],
              cmdclass={{"build_ext": BuildExtension}})
    """
    host = 'extern "C" int answer() { return 42; }'
    base = {"setup.py": setup, "host.cpp": host, "kernel.cu": KERNEL, "tiny/__init__.py": ""}
    return write(folder, {**base, **(files or {})})


def plain_project(folder, build="", files=None):
    """Compiles nothing and never imports torch, for tests of all that surrounds the compile."""
    base = {
        "setup.py": "from setuptools import setup\nsetup(name='plain', version='1.0', packages=['plain'])\n",
        "plain/__init__.py": "VALUE = 1\n",
        "gpuwheel.toml": f"[build]\nrequire-device-code = false\n{dedent(build)}",
    }
    return write(folder, {**base, **(files or {})})


def git(folder, *arguments):
    identity = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "protocol.file.allow=always",
    ]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def commit_all(folder, tag=None):
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "state")
    if tag:
        git(folder, "tag", tag)
    return git(folder, "rev-parse", "HEAD")


def member(wheel, suffix):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = [name for name in archive.namelist() if name.endswith(suffix)]
        return archive.read(name).decode()


def tree_state(folder):
    return {path: (path.lstat().st_size, path.lstat().st_mtime_ns) for path in Path(folder).rglob("*")}


def finding_ids(cell, severity="error"):
    return [finding["id"] for finding in cell["findings"] if finding["severity"] == severity]


def is_alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"
