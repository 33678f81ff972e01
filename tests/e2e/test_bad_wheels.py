"""A damaged wheel is a fault for `verify`, and bad input for `inspect`."""

import struct
import warnings
import zipfile

import pytest
from support import binaries
from support.packing import pack


def refusal(gpuwheel, wheel):
    gpuwheel("inspect", wheel, status=2, timeout=20)
    finding = gpuwheel("verify", wheel, "--json", status=1, timeout=20).json["findings"][0]
    return f"{finding['id']}: {finding['message']}"


def patch_directory(wheel, offset, value):
    """Changes a 32-bit field of the first entry."""
    data = bytearray(wheel.read_bytes())
    struct.pack_into("<I", data, data.index(b"PK\1\2") + offset, value)
    wheel.write_bytes(data)


@pytest.mark.parametrize("name", ["../up.py", "a/../../up.py", "/etc/x", "C:/x", "a\\..\\..\\x", "a/.. /x"])
def test_a_path_that_climbs_out(gpuwheel, tmp_path, name):
    wheel = pack(tmp_path, {name: b""})
    assert refusal(gpuwheel, wheel).startswith("unsafe-path")
    gpuwheel("retag", wheel, "--local", "x", status=2)


@pytest.mark.parametrize("kept", [0, 0.3, 0.99])
def test_a_cut_download(gpuwheel, tmp_path, kept):
    wheel = pack(tmp_path, {"a.py": b"a"})
    wheel.write_bytes(wheel.read_bytes()[: int(kept * wheel.stat().st_size)])
    said = refusal(gpuwheel, wheel)
    assert said.startswith("record-mismatch")
    assert ("cut short" if kept else "not a zip") in said


@pytest.mark.parametrize(
    ("offset", "value", "words"),
    [
        (16, 1, "checksum"),
        (20, 100, "overlaps"),
        (20, 1 << 30, "outside"),
        (24, 10, "size differs"),
        (24, 5000, "size differs"),
        (24, 3 << 30, "zip bomb"),
    ],
)
def test_a_directory_that_lies(gpuwheel, tmp_path, offset, value, words):
    wheel = pack(tmp_path, {"a.py": b"a" * 1000})
    patch_directory(wheel, offset, value)
    assert words in refusal(gpuwheel, wheel)


def test_two_members_of_one_name(gpuwheel, tmp_path):
    wheel = pack(tmp_path, {"a.py": b"a"})
    with warnings.catch_warnings(), zipfile.ZipFile(wheel, "a") as archive:
        warnings.simplefilter("ignore")
        archive.writestr("a.py", b"b")
    assert "twice" in refusal(gpuwheel, wheel)


@pytest.mark.parametrize("make", [binaries.elf, binaries.pe])
def test_a_cut_binary(gpuwheel, tmp_path, make):
    whole = make(holds=[binaries.fatbin("sm_80")]).read_bytes()
    assert "cut short" in refusal(gpuwheel, pack(tmp_path, {"m.bin": whole[: len(whole) // 2]}))


@pytest.mark.parametrize("field", [8, 20, 24])
def test_a_fatbin_with_an_oversized_field(gpuwheel, tmp_path, field):
    data = bytearray(binaries.elf(holds=[binaries.fatbin("sm_80")]).read_bytes())
    struct.pack_into("<I", data, data.index(b"\x50\xed\x55\xba") + field, 0xFFFFFFF0)
    assert ".nv_fatbin is cut short or damaged" in refusal(gpuwheel, pack(tmp_path, {"m.so": bytes(data)}))


@pytest.mark.parametrize("name", ["demo-2.7.0-cp310-cp310-win_amd64.whl", "lib.7z"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 180000000\n",
            "git lfs pull",
        ),
        ("\n\n<!DOCTYPE html>\n<html>", "web page"),
    ],
)
def test_a_placeholder_is_named(gpuwheel, tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    assert words in gpuwheel("verify", name, status=1).out


def test_a_malformed_name_gets_the_valid_one(gpuwheel, tmp_path):
    wheel = pack(tmp_path, {"demo/__init__.py": b""}, version="0.2.3", tag="cp312-cp312-win_amd64")
    bad = wheel.rename(tmp_path / "demo-0.2.3-AOT-torch2.6.0+cu124-cp312-win_amd64.whl")
    said = gpuwheel("verify", bad, status=1).out
    assert f"`{wheel.name}`" in said and "browsers" not in said
    for words in (["retag", bad], ["publish", bad, "--to", "site"]):
        assert f"`{wheel.name}`" in gpuwheel(*words, status=2).err
