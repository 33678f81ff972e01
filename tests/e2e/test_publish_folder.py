"""What publishing does at any destination, shown on a folder."""

import json
import random
import shutil
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import binaries
from support.packing import pack
from support.projects import finding_ids, write
from support.publishing import LENIENT, actions, checked_links, install, labelled_wheel, links

from tools.dev.install import debian

PAGE = "cu130/torch2.11/demo/index.html"


@pytest.fixture
def site(tmp_path):
    return tmp_path / "the site ü"


@pytest.fixture
def publish(gpuwheel, site):
    return lambda *words, **options: gpuwheel("publish", *words, "--to", site, LENIENT, "--json", **options)


def snapshot(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def zipped(archive, member):
    archive.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive, "w") as opened:
        opened.write(member, Path(member).name)


def test_a_dry_run_lists_exactly_what_the_upload_then_changes(publish, site, tmp_path):
    zipped(tmp_path / "dist/magma_2.5.4.zip", binaries.elf())
    for version in ("1.0+cu130torch2.11", "1.1+cu130torch2.11", "1.1+rocm7.2torch2.10"):
        labelled_wheel(tmp_path / "dist", version)
        (tmp_path / "dist/build.log").write_text("not a package")
        before = snapshot(site)
        plan = publish("dist").json
        assert plan["dry_run"] and snapshot(site) == before
        done = publish("dist", "--upload").json
        changed = {key for key, state in snapshot(site).items() if before.get(key) != state}
        for report in (plan, done):
            assert {
                one["key"] for one in report["files"] + report["index"] if one["action"] == "upload"
            } == changed
    assert {"magma_2.5.4.zip", "rocm7.2/torch2.10/demo/index.html"} <= snapshot(site).keys()
    assert "build.log" not in snapshot(site)


def test_the_same_bytes_are_unchanged_and_other_bytes_conflict(publish, site, tmp_path):
    wheel = labelled_wheel(tmp_path / "one")
    publish(wheel, "--upload")
    before = snapshot(site)
    assert actions(publish(wheel, wheel, "--upload")) == ["unchanged"]
    rival = labelled_wheel(tmp_path / "two", text="# other bytes")
    new = labelled_wheel(tmp_path / "two", "2.0+cu130torch2.11")
    for flags in ([], ["--upload"]):
        assert actions(publish(rival, new, *flags, status=1)) == ["conflict", "upload"]
    assert "two different files" in publish(wheel, rival, "--upload", status=2).err
    assert snapshot(site) == before

    (file,) = publish(rival, "--upload", "--overwrite").json["files"]
    assert file["replaces"] and (site / file["key"]).read_bytes() == rival.read_bytes()
    assert len(checked_links((site / PAGE).as_uri())) == 1


def test_a_faulty_wheel_stops_everything(gpuwheel, site, tmp_path):
    good = labelled_wheel(tmp_path, "1.0+cputorch2.11")
    altered = pack(tmp_path, {"a.py": b"1"}, name="altered", unrecorded={"a.py": b"2"})
    renamed = labelled_wheel(tmp_path, "3.0").rename(tmp_path / "demo-3.0+cpu-py3-none-any.whl")
    faults = {
        labelled_wheel(tmp_path): "no-device-code",
        altered: "record-mismatch",
        renamed: "wheel-version-mismatch",
    }
    for wheel, fault in faults.items():
        result = gpuwheel("publish", good, wheel, "--to", site, "--upload", "--json", status=1)
        assert fault in [finding["id"] for finding in result.json["findings"]]
        assert not site.exists()


@pytest.mark.parametrize("suffix", ["7z", "zip", "tar.zst", "tar.gz"])
def test_archives_are_checked_too(gpuwheel, site, tmp_path, suffix):
    def publish(*words, status=0):
        return gpuwheel("publish", archive, "--to", site, "--json", *words, status=status).json

    debian("p7zip-full", "zstd")
    write(tmp_path, {"include/a.h": random.Random(1).randbytes(50_000)})
    archive = tmp_path / f"lib_1.0_cuda130_release.{suffix}"
    subprocess.run(
        [*(["tar", "-caf"] if "tar" in suffix else ["7z", "a"]), archive, "include"],
        cwd=tmp_path,
        check=True,
    )
    assert finding_ids(publish(status=1)) == ["no-device-code"]
    assert publish(LENIENT)["findings"] == []

    whole = archive.read_bytes()
    for damaged in (
        whole[:30_000],
        whole[:30_000] + bytes(10) + whole[30_010:],
        b"MZ, as if it unpacked itself",
    ):
        archive.write_bytes(damaged)
        assert archive.name in publish("--upload", status=1)["findings"][0]["message"]
        assert not site.exists()
    assert publish("--no-archive-check")["findings"] == []


def test_a_folder_gives_only_the_wheels_and_libraries_at_its_top(publish, tmp_path):
    wheel = labelled_wheel(tmp_path / "dist")
    labelled_wheel(tmp_path / "dist/old", "0.1")
    for name in ("dist/private-notes.zip", "dist/old/private-notes.zip"):
        zipped(tmp_path / name, __file__)
    for flags in ([], ["--no-archive-check"]):
        result = publish("dist", *flags).json
        assert [file["path"] for file in result["files"]] == [f"dist/{wheel.name}"]
        assert finding_ids(result, "warning") == ["not-published"]
    assert actions(publish("dist/private-notes.zip")) == ["upload"]
    wheel.unlink()
    assert actions(publish("dist", status=1)) == []


@pytest.mark.parametrize(
    ("destination", "words"),
    [
        ("pypi", "`uv publish` or `twine upload`"),
        ("TestPyPI", "`uv publish` or `twine upload`"),
        ("me@127.0.0.1:/srv/whl", "other machines"),
        ("localhost:wheels", "other machines"),
    ],
)
def test_what_is_no_folder_does_not_become_one(gpuwheel, tmp_path, destination, words):
    wheel = labelled_wheel(tmp_path)
    assert words in gpuwheel("publish", wheel, "--to", destination, "--upload", LENIENT, status=2).err
    assert list(tmp_path.iterdir()) == [wheel]
    gpuwheel("publish", wheel, "--to", f"./{destination}", LENIENT)


def test_another_spelling_of_a_name_is_the_same_wheel(publish, site, tmp_path):
    first = labelled_wheel(tmp_path / "a", "1.0+cu130torch2.11cxx11abiTRUE", name="Demo_Pkg")
    second = labelled_wheel(tmp_path / "b", "1.0.0+cu130torch2.11cxx11abitrue", name="demo_pkg")
    assert "two different files" in publish(first, second, status=2).err
    for flags in ([], ["--no-index"]):
        publish(first, "--upload", *flags)
        assert actions(publish(second, "--upload", *flags, status=1)) == ["conflict"]
    publish(second, "--upload", "--overwrite")
    assert [file.read_bytes() for file in site.glob("cu130/*/*/*.whl")] == [second.read_bytes()]


def test_a_wheel_that_changed_at_the_destination_is_read_again(publish, site, tmp_path):
    def wheel(requirement):
        field = f"Requires-Dist: {requirement}\n"
        return pack(tmp_path / requirement, {}, version="1.0+cu130torch2.11", metadata=field)

    published = site / publish(wheel("aaa"), "--upload").json["files"][0]["key"]
    for requirement in ("bbb", "aaa"):
        shutil.copy(wheel(requirement), published)
        planned = publish("--reindex").json["index"]
        assert sorted(planned, key=str) == publish("--reindex", "--upload").json["index"]
        assert requirement in published.with_suffix(".whl.metadata").read_text()
        assert len(checked_links((site / PAGE).as_uri())) == 1

    published.write_bytes(published.read_bytes()[:100])
    for flags in ([], ["--upload"], []):
        assert finding_ids(publish("--reindex", *flags, status=1).json) == ["damaged-wheel"]
    assert links((site / PAGE).read_bytes()) == []
    publish(wheel("aaa"), "--upload", "--overwrite")
    assert len(checked_links((site / PAGE).as_uri())) == 1


@pytest.mark.parametrize("way", ["delete", "overwrite"])
def test_a_new_wheel_does_not_inherit_a_yank(publish, site, tmp_path, way):
    published = site / publish(labelled_wheel(tmp_path), "--upload").json["files"][0]["key"]
    publish(published.name, "--yank", "wrong", "--upload")
    if way == "delete":
        published.unlink()
        publish("--reindex", "--upload")
    mended = labelled_wheel(tmp_path, text="# mended")
    result = publish(mended, "--upload", *(["--overwrite"] if way == "overwrite" else []))
    assert "unyank" in [change["action"] for change in result.json["index"]]
    assert [link.get("data-yanked") for link in links((site / PAGE).read_bytes())] == [None]


def test_the_next_run_clears_what_a_killed_one_left(publish, site, tmp_path):
    publish(labelled_wheel(tmp_path), "--upload")
    write(
        site,
        {f"{folder}/.gpuwheel-0123abcd.tmp": "half" for folder in (".", "cu130/torch2.11/demo", "cpu/any")},
    )
    publish("--reindex", "--upload")
    assert list(site.rglob("*.tmp")) == []


def test_bad_usage_is_exit_2(gpuwheel, tmp_path):
    wheel = labelled_wheel(tmp_path / "dist")
    (tmp_path / "empty").mkdir()
    for words in (
        ["dist/*.7z", "--to", "out"],
        ["empty", "--to", "out"],
        [wheel, "missing.whl", "--to", "out"],
        [wheel],
        ["--to", "out"],
        [wheel, "--to", "ftp://127.0.0.1/wheels"],
        [wheel, "--to", wheel],
        [wheel, "--to", "out", "--pages", "site"],
        ["demo-9*", "--to", "out", "--yank", "why"],
        ["--from-env", "--upload"],
        [wheel, "--to", "out", "--upload", "--warn-of-conflicts"],
    ):
        assert gpuwheel("publish", *words, "--json", status=2).json["files"] == [], words
    assert not (tmp_path / "out").exists()


def test_each_index_gives_its_own_build(either_gpuwheel, site, tmp_path):
    for label in ("cu128torch2.9", "cu130torch2.11"):
        labelled_wheel(tmp_path / "dist", f"1.0+{label}", name="My_Kernels")
    urls = either_gpuwheel("publish", "di*/*.whl", "--to", site, "--upload", LENIENT, "--json").json[
        "index_urls"
    ]
    index = (site / "cu128/torch2.9").as_uri() + "/"
    assert urls[0].replace("/Z:", "") == index
    assert install("uv", "my.kernels", index, tmp_path / "uv") == ["1.0+cu128torch2.9"]
    (link,) = checked_links(index + "my-kernels/index.html")
    assert "1.0%2Bcu128" in link["href"] and link["data-requires-python"] == ">=3.8,<4"
    assert link["data-dist-info-metadata"] == link["data-core-metadata"]


def test_a_wheel_without_a_label_is_placed_by_its_record(publish, tmp_path):
    record = {"demo-1.0.dist-info/gpuwheel.json": b'{"backend": "cu126", "torch": "2.7.1+cu126"}'}
    wheel = pack(tmp_path, {"a.py": b"", **record}, tag="py3-none-any")
    assert publish(wheel).json["files"][0]["key"] == f"cu126/torch2.7/demo/{wheel.name}"
    assert publish(wheel, "--no-index").json["files"][0]["key"] == wheel.name


def test_installers_pass_over_a_yanked_wheel(publish, site, tmp_path):
    for version in ("1.0", "2.0"):
        labelled_wheel(tmp_path / "dist", f"{version}+cu130torch2.11")
    publish("dist", "--upload")
    reason = 'wrong "results" <b>&amp; ü'
    before = snapshot(site)
    assert actions(publish("demo-2.0+*", "--yank", reason)) == ["yank"] and snapshot(site) == before
    publish("demo-2.0+*", "--yank", reason, "--upload")
    publish("dist", "--upload")
    assert [link.get("data-yanked") for link in links((site / PAGE).read_bytes())] == [None, reason]
    index = (site / "cu130/torch2.11").as_uri()
    for installer in ("pip", "uv"):
        assert install(installer, "demo", index, tmp_path / installer) == ["1.0+cu130torch2.11"]
    assert actions(publish("demo-*", "--unyank", "--upload")) == ["unchanged", "unyank"]
    assert install("uv", "demo", index, tmp_path / "again") == ["2.0+cu130torch2.11"]


def test_the_index_follows_the_files_that_are_there(publish, site, tmp_path):
    wheels = [labelled_wheel(tmp_path, name=name) for name in ("demo", "gone")]
    publish(*wheels, "--upload")
    (site / "cu130/torch2.11/gone" / wheels[1].name).unlink()
    publish("--reindex", "--upload")
    assert links((site / "cu130/torch2.11/gone/index.html").read_bytes()) == []
    assert [file["file"] for file in publish("--list").json["published"]] == [wheels[0].name]

    (site / PAGE).unlink()
    (site / "gpuwheel-index.json").write_text('{"format": 1, "fi')
    publish("--reindex", "--upload")
    assert len(checked_links((site / PAGE).as_uri())) == 1
    (site / "gpuwheel-index.json").write_text(json.dumps({"format": 2}))
    assert "upgrade gpuwheel" in publish("--reindex", "--upload", status=1).err


def test_a_page_of_the_user_s_own_is_not_overwritten(publish, site, tmp_path):
    site.mkdir()
    (site / "index.html").write_text("my home page")
    wheel = labelled_wheel(tmp_path)
    assert "another program" in publish(wheel, "--upload", status=1).err
    assert list(snapshot(site)) == ["index.html"]
    publish(wheel, "--upload", "--overwrite")
    assert "my home page" not in (site / "index.html").read_text()


def test_twenty_publishers_lose_no_entry(publish, site, tmp_path):
    wheels = [labelled_wheel(tmp_path, f"1.{number}+cu130torch2.11") for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda wheel: publish(wheel, "--upload"), wheels))
    assert len(checked_links((site / PAGE).as_uri())) == 20
    assert publish("--reindex").json["index"] == []
