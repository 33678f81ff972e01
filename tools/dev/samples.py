"""Published files for trials and benchmarks. Each is fetched once, and none is installed or run."""

from pathlib import Path

from tools.dev import install
from tools.dev.shell import run

GLIBCS = (17, 18, 24, 25, 26, 27, 28, 31, 34, 35)
LINUX_TAGS = [f"manylinux_2_{minor}_x86_64" for minor in GLIBCS] + ["manylinux2014_x86_64"]


def wheel(requirement: str, system: str = "linux") -> Path:
    """That of Python 3.12, from PyPI."""

    def make(folder: Path) -> None:
        arm = [tag.replace("x86_64", "aarch64") for tag in LINUX_TAGS]
        tags = {"linux": LINUX_TAGS, "linux-aarch64": arm, "windows": ["win_amd64"]}[system]
        pip = install.pypi("pip", "pip") / "pip"
        options = ["-q", "--no-cache-dir", "--no-deps", "--only-binary=:all:", "--python-version=3.12"]
        run(pip, "download", *options, *(f"--platform={tag}" for tag in tags), "-d", folder, requirement)

    name = f"wheel-{requirement.split('=')[0]}"
    return next(install.once(name, (requirement, system), f"{requirement} for {system}", make).glob("*.whl"))


def conda_package(spec: str) -> Path:
    def make(folder: Path) -> None:
        run(install.rattler_python(), Path(__file__).with_name("conda_unpack.py"), folder, spec)

    return install.once(f"conda-{spec.split('=')[0]}", spec, f"conda-forge's {spec}", make)


def debian_package(spec: str) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        run("apt-get", "-qq", "-oAPT::Sandbox::User=root", "download", spec, cwd=folder)
        run("dpkg-deb", "-x", next(folder.glob("*.deb")), folder)

    return install.once(f"deb-{spec.split('=')[0]}", spec, f"Debian's {spec}", make)


FLASH_ATTN = "flash-attn=2.8.3=py311ha762dbf_3"


def flash_attn_wheel() -> Path:
    """conda-forge's build as a wheel of 416 MB, with one library of 1.4 GB. Packing takes minutes."""

    def make(folder: Path) -> None:
        folder.mkdir()
        site = conda_package(FLASH_ATTN) / "lib/python3.11/site-packages"
        run(wheel_tools() / "wheel", "pack", site, "-d", folder)

    return next(install.once("flash-attn-wheel", FLASH_ATTN, "flash-attn as a wheel", make).glob("*.whl"))


def wheel_tools() -> Path:
    return install.pypi("wheel-peers", "wheel", "auditwheel")


def cuobjdump() -> Path:
    """That of CUDA 12.9, since 13 fails on older files."""
    return install.conda("cuobjdump", "cuda-cuobjdump=12.9") / "bin/cuobjdump"
