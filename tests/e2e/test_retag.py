import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.packing import assert_record_is_true, pack

from tools.dev.build import use_build_tools

ANY = "py3-none-any"
FILES = {
    "demo/__init__.py": b"VALUE = 1\n",
    'demo/a, "quoted" 名.txt': b"text" * 1000,
    "demo/empty": b"",
    "demo-1.0.data/scripts/demo-tool": b"#!python\n",
}


def member(wheel, suffix):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(suffix))
        return archive.read(name).decode()


def test_the_label_goes_into_every_place(either_gpuwheel, tmp_path):
    wheel = pack(tmp_path, FILES, tag=ANY, metadata="\nVersion: 1.0 is in the description too\n")
    before = wheel.read_bytes()
    either_gpuwheel("retag", wheel, "--local", "cu124torch2.4.0cxx11abiFALSE", "--out", tmp_path / "out")
    version = "1.0+cu124torch2.4.0cxx11abiFALSE"
    result = tmp_path / "out" / f"demo-{version}-{ANY}.whl"
    with zipfile.ZipFile(result) as archive:
        tops = {name.split("/")[0] for name in archive.namelist()}
    assert tops == {"demo", f"demo-{version}.data", f"demo-{version}.dist-info"}
    assert member(result, "METADATA").endswith(
        f"Version: {version}\n\nVersion: 1.0 is in the description too\n"
    )
    assert_record_is_true(result)
    assert wheel.read_bytes() == before


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_installers_accept_a_mended_wheel(gpuwheel, tmp_path, installer):
    renamed = tmp_path / "links" / f"demo-1.0+cu12torch2.6cxx11abiTRUE-{ANY}.whl"
    pack(renamed.parent, FILES, tag=ANY).rename(renamed)
    assert "wheel-version-mismatch" in gpuwheel("verify", renamed, "--json", status=1).out
    gpuwheel("retag", renamed)
    gpuwheel("verify", renamed, "--allow-no-device-code")
    uv = [use_build_tools() / "uv", "pip", "install", "--no-cache", "--python", sys.executable]
    install = uv if installer == "uv" else [sys.executable, "-m", "pip", "install"]
    options = ["--no-index", "--find-links", renamed.parent, "--target", tmp_path / "site"]
    subprocess.run([*install, *options, "demo==1.0+cu12torch2.6cxx11abitrue"], check=True)
    assert (tmp_path / "site/bin/demo-tool").exists()


def test_a_label_is_replaced_or_removed(gpuwheel, tmp_path):
    wheel = pack(tmp_path, {"demo.py": b""}, version="1.0.post1+old")
    assert "demo-1.0.post1+a.b-" in gpuwheel("retag", wheel, "--local", "+a_b").out
    plain = gpuwheel("retag", wheel, "--local", "", "--json").json["path"]
    assert "Version: 1.0.post1\n" in member(plain, "demo-1.0.post1.dist-info/METADATA")


def test_torch_is_pinned_once_and_other_requirements_stay(gpuwheel, tmp_path):
    kept = 'Requires-Dist: torchvision\nRequires-Dist: torch>=2; extra == "test"\n'
    wheel = pack(tmp_path, {}, metadata=f"Requires-Dist: Torch (>=2.1)\n{kept}Requires-Dist: torch<3\n")
    gpuwheel("retag", wheel, "--require", "torch==2.11.*")
    assert member(wheel, "METADATA").endswith(f"Version: 1.0\nRequires-Dist: torch==2.11.*\n{kept}")
    assert_record_is_true(wheel)


def test_damage_stays_in_sight(gpuwheel, tmp_path):
    wheel = pack(tmp_path, {"demo.py": b"1"}, unrecorded={"demo.py": b"2"})
    result = gpuwheel("retag", wheel, "--local", "cpu").out.strip()
    assert "record-mismatch" in gpuwheel("verify", result, "--json", status=1).out


@pytest.mark.parametrize("label", ["cu 128", "a..b", "../up", "a\nb", "ü"])
def test_a_bad_label_writes_nothing(gpuwheel, tmp_path, label):
    wheel = pack(tmp_path / "in", FILES)
    assert "cannot be a local version" in gpuwheel("retag", wheel, "--local", label, status=2).err
    assert list(wheel.parent.iterdir()) == [wheel]


def test_a_cut_wheel_leaves_no_file_behind(gpuwheel, tmp_path):
    wheel = pack(tmp_path / "in", FILES)
    wheel.write_bytes(wheel.read_bytes()[:-30])
    assert "cut short" in gpuwheel("retag", wheel, "--local", "cu130", status=2).err
    assert list(wheel.parent.iterdir()) == [wheel]


def test_more_members_than_plain_zip_can_count(gpuwheel, tmp_path):
    wheel = pack(tmp_path, {f"d/{number}": b"" for number in range(66_000)})
    with zipfile.ZipFile(gpuwheel("retag", wheel, "--local", "x").out.strip()) as archive:
        assert len(archive.namelist()) == 66_003


def test_sizes_in_zip64_fields_carry_over(gpuwheel, tmp_path):
    wheel = pack(tmp_path, {})
    with zipfile.ZipFile(wheel, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("huge", b"x")
        # Only the directory says so: a retag must not need to unpack it.
        archive.getinfo("huge").file_size = 5 << 30
    result = gpuwheel("retag", wheel, "--local", "x", "--json").json["path"]
    with zipfile.ZipFile(result) as archive, Path(result).open("rb") as raw:
        huge = archive.getinfo("huge")
        raw.seek(huge.header_offset + 30 + len("huge"))
        assert struct.unpack("<HHQQ", raw.read(20)) == (1, 16, 5 << 30, huge.compress_size)
    assert huge.file_size == 5 << 30


@pytest.mark.parametrize(
    "requirement",
    [
        "torch=2.11",
        "torch 2.11",
        "torch>=2.7 <3",
        "torch>=2.*",
        "torch===new",
        "torch @ x",
        "torch; os_name ~= 'a'",
    ],
)
def test_a_requirement_that_installers_refuse_is_not_written(gpuwheel, tmp_path, requirement):
    wheel = pack(tmp_path, FILES)
    before = wheel.read_bytes()
    assert "not a valid requirement" in gpuwheel("retag", wheel, "--require", requirement, status=2).err
    assert wheel.read_bytes() == before


def test_another_wheel_is_not_overwritten(gpuwheel, tmp_path):
    wheel = pack(tmp_path / "dist", FILES)
    other = pack(wheel.parent, {"other.py": b""}, version="1.0+cu130")
    before = other.read_bytes()
    assert "another wheel" in gpuwheel("retag", wheel, "--local", "cu130", status=1).err
    assert other.read_bytes() == before and len(list(wheel.parent.iterdir())) == 2
    other.unlink()
    for _ in range(2):
        gpuwheel("retag", wheel, "--local", "cu130")
