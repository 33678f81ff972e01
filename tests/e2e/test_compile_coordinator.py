"""Launchers that meet at the coordinator, and what `kill -9` of any of them costs."""

import random
import signal
import stat
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support.projects import write
from support.windows import WindowsMachine

from tools.dev import install
from tools.dev.build import WINDOWS_PACKAGES

HELD_COMPILER = Path(__file__).parents[1] / "support/held_compiler.c"
STEPS = ["compiles", "preprocessings"]


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


class Workshop:
    """A folder with sources for the stand-in compiler."""

    def __init__(self, gpuwheel):
        self.gpuwheel, self.folder = gpuwheel, gpuwheel.folder
        self.cl = self.folder / "cl.exe"
        compiler = "x86_64-w64-mingw32-gcc-posix" if gpuwheel.system == "windows" else "gcc"
        subprocess.run([compiler, "-static", HELD_COMPILER, "-o", self.cl], check=True)
        write(self.folder, {f"{name}.c": f"int {name};" for name in "abcd"})
        gpuwheel.variables.update(GPUWHEEL_MEMORY="64G", GPUWHEEL_JOBS="2")

    def launch(self, name):
        return self.gpuwheel.start("launch", self.cl, "-c", f"{name}.c")

    def build(self, names):
        sources = [f"{name}.c" for name in names]
        return self.gpuwheel.start("run", "--backend", "cpu", "--", self.cl, "build", self.cl, *sources)

    def hold(self, name, step="compiles"):
        (self.folder / f"{name}.c.hold-{step}").touch()

    def release(self):
        for file in self.folder.glob("*hold-*"):
            file.unlink()

    def count(self, name, step="compiles"):
        log = self.folder / f"{name}.c.{step}"
        return len(log.read_text().split()) if log.exists() else 0

    def wait_for(self, name, process, step="compiles", times=1):
        assert soon(lambda: self.count(name, step) >= times or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()

    def wait_for_clients(self, count):
        assert soon(lambda: len(list(self.gpuwheel.home.glob("coordinators/*/clients/*"))) >= count)

    def processes(self):
        """The command lines of all that run in the folder."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").readlink() == self.folder:
                    found.append((process / "cmdline").read_bytes())
        return found

    def assert_no_process_is_left(self):
        """Wine starts a process in two steps. If the parent is killed between them, the child stays in
        Wine's loader and never runs the program, so such a child does not count."""

        def left():
            return [line for line in self.processes() if not line.split(b"\0")[0].endswith(b"/wine64")]

        assert soon(lambda: not left()), left()

    def assert_objects(self, names):
        for name in names:
            assert (self.folder / f"{name}.obj").read_text() == (self.folder / f"{name}.c").read_text()


@pytest.fixture
def workshop(either_gpuwheel, tmp_path):
    if either_gpuwheel.system == "windows":
        install.debian(*WINDOWS_PACKAGES)
        msvc = WindowsMachine(tmp_path / "machine").add_portable_msvc(tmp_path / "msvc", "14.44.35207")
        either_gpuwheel.variables.update(GPUWHEEL_MSVC=msvc, CC=None, CXX=None)
    made = Workshop(either_gpuwheel)
    yield made
    made.release()


def succeed(*processes):
    said = [process.communicate(timeout=300)[1].decode() for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), said
    return said


def kill(process):
    with process:
        process.kill()


def test_a_compile_in_flight_is_waited_for_and_not_repeated(workshop):
    workshop.hold("a")
    launchers = [workshop.launch("a") for _ in range(4)]
    workshop.wait_for_clients(4)
    workshop.release()
    assert succeed(*launchers) == [""] * 4
    assert workshop.count("a") == 1
    workshop.assert_objects("a")


@pytest.mark.parametrize("step", STEPS)
def test_kill_9_of_the_launcher_that_coordinates_costs_only_its_own_compile(workshop, step):
    workshop.hold("a", step)
    workshop.hold("b")
    first = workshop.launch("a")
    workshop.wait_for("a", first, step)
    running = workshop.launch("b")
    workshop.wait_for("b", running)
    wants_key, wants_slot = workshop.launch("a"), workshop.launch("c")
    workshop.wait_for_clients(4)
    assert (workshop.count("a"), workshop.count("c")) == (1, 0)

    kill(first)
    workshop.wait_for("a", wants_key, step, times=2)
    assert soon(lambda: sum(b"a.c.hold" in line for line in workshop.processes()) == 1)
    workshop.release()
    succeed(running, wants_key, wants_slot)
    assert [workshop.count(name) for name in "abc"] == [2, 1, 1]
    workshop.assert_objects("abc")
    workshop.assert_no_process_is_left()


def test_kill_9_of_launchers_that_wait_holds_up_no_other(workshop):
    workshop.gpuwheel.variables["GPUWHEEL_JOBS"] = "1"
    workshop.hold("a")
    running = workshop.launch("a")
    workshop.wait_for("a", running)
    wants_key, wants_slot = workshop.launch("a"), workshop.launch("b")
    workshop.wait_for_clients(3)
    last = workshop.launch("b")
    workshop.wait_for_clients(4)
    kill(wants_key)
    kill(wants_slot)
    workshop.release()
    succeed(running, last)
    assert [workshop.count(name) for name in "ab"] == [1, 1]
    workshop.assert_no_process_is_left()


@pytest.mark.parametrize("step", STEPS)
def test_kill_9_of_a_run_ends_all_its_processes_and_spares_another_runs_compile(workshop, step):
    succeed(workshop.build("a"))
    workshop.hold("b", step)
    workshop.hold("c")
    (workshop.folder / "hold-build").touch()
    run = workshop.build("abb")
    workshop.wait_for("b", run, step)
    other = workshop.launch("c")
    workshop.wait_for("c", other)

    kill(run)
    (workshop.folder / "c.c.hold-compiles").unlink()
    succeed(other)
    workshop.assert_no_process_is_left()
    workshop.release()
    assert "1 compiled, 1 reused" in succeed(workshop.build("ab"))[0]
    assert [workshop.count(name) for name in "abc"] == [1, 2, 1]
    workshop.assert_objects("abc")


def test_kill_9_of_a_run_at_random_moments_leaves_no_process_and_no_wrong_object(workshop):
    dice = random.Random(1)
    began = time.monotonic()
    succeed(workshop.build("abcd"))
    length = time.monotonic() - began
    for number in range(6):
        write(workshop.folder, {f"{name}.c": f"int {name}{number};" for name in "abcd"})
        run = workshop.build("abcd")
        time.sleep(dice.uniform(0, length))
        kill(run)
        workshop.assert_no_process_is_left()
        succeed(workshop.build("abcd"))
        workshop.assert_objects("abcd")
        assert not list(workshop.gpuwheel.home.glob("coordinators/*/clients/*"))


def test_the_socket_is_private_and_a_suspended_coordinator_is_replaced(gpuwheel):
    workshop = Workshop(gpuwheel)
    workshop.hold("a")
    first = workshop.launch("a")
    workshop.wait_for("a", first)
    (socket,) = gpuwheel.home.glob("coordinators/*/*/socket")
    assert stat.filemode(socket.stat().st_mode) == "srw-------"
    first.send_signal(signal.SIGSTOP)
    try:
        succeed(workshop.launch("b"))
    finally:
        first.send_signal(signal.SIGCONT)
        workshop.release()
    succeed(first)
    assert [workshop.count(name) for name in "ab"] == [1, 1]
