"""Each fault ends in a clear message and loses nothing, and the next run succeeds."""

import os
import shutil
import subprocess
import time
import zipfile
from pathlib import Path

import pytest
from support.index import serve, stand_in_torch
from support.packing import pack
from support.program import wait_until
from support.projects import commit_all, finding_ids, git, is_alive, plain_project, tree_state, write
from support.web import hanging_once

CELL = ("--python", "3.11", "--torch", "2.7.1", "--backend", "cpu", "--json")
SETUP = """
    from setuptools import Extension, setup
    setup(name="plain", version="1.0", packages=["plain"], ext_modules=[Extension("plain.k", ["k.c"])])
"""


@pytest.fixture
def build(gpuwheel, tmp_path):
    """The arguments that build a small extension, against a torch that takes no time to install or load."""
    stand_in_torch(tmp_path / "mirror/torch", "2.7.1+cpu", None)
    gpuwheel.variables["GPUWHEEL_TORCH_INDEX"] = tmp_path / "mirror/torch"
    files = {
        "setup.py": SETUP,
        "k.c": "char data[300000] = {1};",
        "plain/noise.py": f"# {os.urandom(300_000).hex()}",
    }
    return ("build", plain_project(tmp_path / "p", files=files), *CELL)


class Disk:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self._as_root("mount", "-t", "tmpfs", "-o", "mode=777", "tmpfs")

    def _as_root(self, *command):
        subprocess.run([*([] if os.geteuid() == 0 else ["sudo"]), *command, self.folder], check=True)

    def change(self, options):
        self._as_root("mount", "-o", f"remount,{options}")

    def leave_free(self, kibibytes):
        usage = os.statvfs(self.folder)
        self.change(f"size={(usage.f_blocks - usage.f_bfree) * usage.f_frsize + max(kibibytes, 4) * 1024}")

    def remove(self):
        self._as_root("umount", "--lazy")


@pytest.fixture
def disk(tmp_path):
    small = Disk(tmp_path / "disk")
    yield small
    small.remove()


def only_wheel(folder):
    (wheel,) = folder.iterdir()
    with zipfile.ZipFile(wheel) as archive:
        assert archive.testzip() is None
    return wheel


def test_a_full_output_disk_keeps_the_earlier_wheel(gpuwheel, build, disk):
    gpuwheel(*build, "--out", disk.folder)
    before = only_wheel(disk.folder).read_bytes()
    disk.leave_free(64)
    (cell,) = gpuwheel(*build, "--out", disk.folder, "--force", status=1).json["cells"]
    assert finding_ids(cell) == ["disk-full"]
    assert "GPUWHEEL_HOME" not in str(cell["findings"])
    assert only_wheel(disk.folder / ".outdated").read_bytes() == before
    disk.leave_free(4096)
    gpuwheel(*build, "--out", disk.folder, "--force")
    only_wheel(disk.folder)


def test_a_full_destination_is_not_blamed_on_the_home(gpuwheel, disk, tmp_path):
    wheel = pack(tmp_path, {"noise": os.urandom(100_000)})
    disk.leave_free(4)
    for words in (
        ["retag", wheel, "--out", disk.folder],
        ["publish", wheel, "--upload", "--to", disk.folder],
    ):
        said = gpuwheel(*words, status=1).err
        assert "[disk-full]" in said and "GPUWHEEL_HOME" not in said


def test_only_what_the_present_source_gave_is_published(gpuwheel, build, tmp_path):
    def published():
        result = gpuwheel("publish", "dist", "--to", "site", "--json", status=None)
        return [file["key"].split("-")[1] for file in result.json["files"]]

    gpuwheel(*build)
    earlier = only_wheel(tmp_path / "dist").read_bytes()
    source = (tmp_path / "p/k.c").read_text()
    write(tmp_path, {"p/k.c": "#error broken"})
    (cell,) = gpuwheel(*build, status=1).json["cells"]
    assert "artifact-outdated" in finding_ids(cell, "note") and published() == []
    assert only_wheel(tmp_path / "dist/.outdated").read_bytes() == earlier

    write(tmp_path, {"p/k.c": source})
    assert gpuwheel(*build).json["cells"][0]["status"] == "up-to-date"
    assert only_wheel(tmp_path / "dist").read_bytes() == earlier
    write(tmp_path, {"p/setup.py": SETUP.replace("1.0", "1.1")})
    gpuwheel(*build)
    gpuwheel(*build, "--label", "other")
    assert published() == ["1.1+cputorch2.7", "1.1+other"]


def test_a_full_disk_behind_standard_output_is_a_failure(gpuwheel):
    with Path("/dev/full").open("wb") as full, gpuwheel.start("completions", "bash", stdout=full) as process:
        assert b"[disk-full]" in process.stderr.read()
    assert process.returncode == 1


def test_doctor_finds_a_home_that_cannot_be_written(gpuwheel, disk):
    gpuwheel.home = disk.folder / "home"
    assert "home-not-writable" not in gpuwheel("doctor", "--backend", "cpu", status=None).out
    disk.change("ro")
    assert "home-not-writable" in gpuwheel("doctor", "--backend", "cpu", status=1).out


@pytest.mark.parametrize("free", [4, 800, 1800])
def test_a_home_that_fills_up_during_a_build(gpuwheel, build, disk, tmp_path, free):
    """The check before a build would refuse a disk that is full already."""
    gpuwheel.home = disk.folder
    script = f"cd {tmp_path}; while [ -e fill ]; do touch waits; sleep 0.05; done"
    plain_project(tmp_path / "p", f'before = [["sh", "-c", "{script}"]]', {"setup.py": SETUP})
    (tmp_path / "fill").touch()
    with gpuwheel.start(*build) as process:
        wait_until(lambda: (tmp_path / "waits").exists(), process)
        disk.leave_free(free)
        (tmp_path / "fill").unlink()
        out, err = process.communicate()
    assert process.returncode == 1 and b'"disk-full"' in out, err.decode()
    disk.leave_free(4 << 20)
    gpuwheel(*build)
    only_wheel(tmp_path / "dist")


@pytest.mark.parametrize("fault", ["ro", "full"])
def test_a_cache_that_cannot_be_written_is_still_read(gpuwheel, build, disk, tmp_path, fault):
    gpuwheel.variables["GPUWHEEL_CACHE_DIR"] = disk.folder
    gpuwheel(*build)
    if fault == "ro":
        disk.change("ro")
    else:
        disk.leave_free(0)
    assert gpuwheel(*build, "--force").json["cells"][0]["reused"] == 1
    write(tmp_path / "p", {"k.c": "char other[300000] = {2};"})
    (cell,) = gpuwheel(*build).json["cells"]
    assert (cell["status"], cell["compiled"]) == ("built", 1)
    assert "cache-not-written" in finding_ids(cell, "warning")


def test_a_lost_network_fails_the_cell_and_the_next_run_goes_on(gpuwheel, build, tmp_path):
    with serve(tmp_path / "mirror") as gone:
        pass
    result = gpuwheel(*build, env={"GPUWHEEL_TORCH_INDEX": gone}, status=1)
    assert "check the connection" in result.err and gone in result.err
    lost = {"UV_DEFAULT_INDEX": gone, "UV_HTTP_RETRIES": "0", "UV_NO_CACHE": "1"}
    result = gpuwheel(*build, env=lost, status=1)
    assert "check the connection" in result.err and gone in result.err
    assert "check the connection" in gpuwheel("plan", "elsewhere", env=lost, status=1).err
    gpuwheel(*build)
    assert gpuwheel(*build, "--force", env=lost).json["cells"][0]["status"] == "built"


def test_two_runs_in_one_folder_share_the_work(gpuwheel, build, tmp_path):
    runs = [gpuwheel.start(*build) for _ in range(2)]
    outputs = b"".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert (outputs.count(b'"built"'), outputs.count(b'"up-to-date"')) == (1, 1)
    only_wheel(tmp_path / "dist")


def test_kill_9_at_each_stage(gpuwheel, build, tmp_path):
    before = tree_state(tmp_path / "p")
    stages = "making a Python,installing torch,installing build tools,copying,reading the project,compiling,"
    stages += "labelling,reading the device code,installing the wheel,loading the wheel"
    for stage in stages.split(","):
        with gpuwheel.start(*build) as process:
            said = ""
            while stage not in said:
                line = process.stderr.readline().decode()
                assert line, said
                said += line
            time.sleep(0.3 if stage == "compiling" else 0)
            process.kill()
    # As from a kill while the wheel was being copied.
    os.utime(write(tmp_path / "dist", {".gpuwheel-0123abcd.tmp": "half"}) / ".gpuwheel-0123abcd.tmp", (1, 1))
    time.sleep(2)
    gpuwheel(*build, "--force")
    only_wheel(tmp_path / "dist")
    assert tree_state(tmp_path / "p") == before
    assert not [*gpuwheel.home.glob("runs/*"), *gpuwheel.home.glob("w/*")]


@pytest.mark.parametrize(
    ("source", "pattern"), [("{}/p.tar.gz", "p.tar.gz"), ("git+{}/p/.git", ".pack")], ids=["sdist", "git"]
)
def test_kill_9_while_the_source_is_fetched(gpuwheel, build, tmp_path, source, pattern):
    shutil.make_archive(tmp_path / "p", "gztar", tmp_path, "p")
    commit_all(tmp_path / "p")
    git(tmp_path / "p", "gc")  # also writes the lists that a plain web server needs

    def read(path):
        return (tmp_path / path).read_bytes() if (tmp_path / path).is_file() else None

    with hanging_once(read, pattern) as (url, offsets):
        with gpuwheel.start("build", source.format(url), *CELL) as process:
            wait_until(lambda: offsets, process)
            process.kill()
        time.sleep(2)
        gpuwheel("build", source.format(url), *CELL)
    with zipfile.ZipFile(only_wheel(tmp_path / "dist")) as wheel:
        assert wheel.read("plain/noise.py") == (tmp_path / "p/plain/noise.py").read_bytes()
    sources = gpuwheel.home / "sources"
    assert not [*sources.rglob("*.part"), *sources.rglob(".gpuwheel-*"), *sources.rglob("gw????????")]


def test_no_compiler_outlives_a_killed_build(gpuwheel, build, tmp_path):
    pid = Path(tmp_path / "pid")
    plain_project(tmp_path / "p", f'before = [["sh", "-c", "sleep 600 & echo $! > {pid}; wait"]]')
    with gpuwheel.start(*build) as process:
        wait_until(lambda: pid.exists() and pid.read_text(), process)
        process.kill()
        process.communicate(timeout=60)
    assert not is_alive(pid.read_text().strip())


def test_a_branch_moves_on_after_a_fetch_was_killed(gpuwheel, build, tmp_path):
    commit_all(tmp_path / "p")
    url = f"git+file://{tmp_path}/p"
    gpuwheel("plan", url, *CELL)
    (mirror,) = gpuwheel.home.glob("sources/git/*/mirror")
    # As git leaves it while it moves a branch.
    write(mirror, {(mirror / "HEAD").read_text().split()[1] + ".lock": ""})
    commit_all(write(tmp_path / "p", {"later": ""}))
    assert "cannot fetch" not in gpuwheel("plan", url, *CELL).err
    assert list(mirror.parent.glob("*/later"))


def test_a_program_does_not_start_if_gpuwheel_was_killed_while_starting_it(gpuwheel, tmp_path):
    # The kill lands after the fork, and before the child has asked to end with its parent.
    killer = """
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>
int prctl(int option, unsigned long value) {
  pid_t parent = getppid();
  kill(parent, SIGKILL);
  while (getppid() == parent) usleep(1000);
  return syscall(SYS_prctl, option, value, 0, 0, 0);
}"""
    write(tmp_path, {"killer.c": killer, "nvidia-smi": f"#!/bin/sh\n: > {tmp_path}/ran\n"})
    (tmp_path / "nvidia-smi").chmod(0o755)
    subprocess.run(["gcc", "-shared", "-fPIC", "killer.c", "-o", "killer.so"], cwd=tmp_path, check=True)
    plan = ("plan", "--python", "3.12", "--torch", "2.11", "--arch", "native")
    gpuwheel(*plan, env={"PATH": tmp_path, "LD_PRELOAD": tmp_path / "killer.so"}, status=-9)
    time.sleep(0.5)
    assert not (tmp_path / "ran").exists()
    gpuwheel(*plan, env={"PATH": tmp_path}, status=2)
    assert (tmp_path / "ran").exists()
