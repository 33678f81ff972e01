"""Several projects and several cells in one run."""

import os
import pty
import termios
import time
from pathlib import Path

from support.program import wait_until
from support.projects import CELL, finding_ids, is_alive, member, torch_project, write

CELL_ID = "linux-cp311-torch2.11.0-cu130"
SIDE_BY_SIDE = ("--jobs", "2", "--memory", "8GiB")

# Goes on only once every one of the named files is there, so the builds that run it must overlap.
MEET = """
    import os, pathlib, sys, time
    pathlib.Path(sys.argv[1]).write_text(str(os.getpid()))
    deadline = time.time() + 90
    while not all(map(os.path.exists, sys.argv[2:])):
        assert time.time() < deadline, "the other cell did not start"
        time.sleep(0.05)
"""


def project(parent, name, requires=(), setup="", build="", value=1):
    """A pure Python package whose setup.py first runs `setup`."""
    files = {
        "pyproject.toml": f"[build-system]\nrequires = {['setuptools', *requires]}\n",
        "setup.py": f"{setup}\nimport setuptools\n"
        f"setuptools.setup(name='{name}', version='1.0', packages=['{name}'])\n",
        f"{name}/__init__.py": f"VALUE = {value}\n",
        "gpuwheel.toml": f"[build]\nrequire-device-code = false\n{build}",
        "meet.py": MEET,
    }
    return write(parent / name, files)


def meeting(parent, name, *others):
    marks = ", ".join(f'"{parent}/{other}.mark"' for other in (name, *others))
    return project(parent, name, build=f'before = [["python", "meet.py", {marks}]]')


def by_project(result, key="status"):
    return {cell["project"]: cell[key] for cell in result.json["cells"]}


def test_one_projects_wheel_serves_the_next_and_a_change_reaches_both(builder, tmp_path):
    copy_value = "import gwbase\nopen('gwapp/__init__.py', 'w').write(f'VALUE = {gwbase.VALUE}')"
    sources = (project(tmp_path, "gwapp", ["gwbase>=1"], copy_value), project(tmp_path, "gwbase", value=7))
    first = builder("build", *sources, *CELL, "--json")
    assert list(by_project(first).items()) == [("gwbase", "built"), ("gwapp", "built")]
    assert member(by_project(first, "artifact")["gwapp"], "__init__.py") == "VALUE = 7"
    assert [cell["cpu"] for cell in first.json["cells"]] == ["x86_64", "x86_64"]

    assert builder("build", *sources, *CELL).out == (
        f"Cell                           gwbase      gwapp\n{CELL_ID}  up-to-date  up-to-date\n"
    )
    project(tmp_path, "gwbase", value=8)
    changed = builder("build", *sources, *CELL, "--json")
    assert member(by_project(changed, "artifact")["gwapp"], "__init__.py") == "VALUE = 8"


def test_setup_requires_orders_the_projects_too(gpuwheel, tmp_path):
    project(tmp_path, "gwbase")
    write(tmp_path, {"gwapp/setup.py": "setup(name='gwapp', setup_requires=['gwbase>=1', 'other'])"})
    planned = gpuwheel("plan", "./gwapp", "./gwbase", *CELL, "--json").json["projects"]
    assert {entry["name"]: entry["needs"] for entry in planned} == {"gwapp": ["gwbase"], "gwbase": []}


def test_a_failure_stops_only_what_depends_on_it(builder, tmp_path):
    sources = [
        project(tmp_path, "gwbroken", setup="raise SystemExit('no way')"),
        project(tmp_path, "gwapp", ["gwbroken"]),
        project(tmp_path, "gwother"),
    ]
    result = builder("build", *sources, *CELL, "--json", status=1)
    assert by_project(result) == {"gwbroken": "failed", "gwapp": "failed", "gwother": "built"}
    assert finding_ids(result.json["cells"][1]) == ["dependency-failed"]
    assert [path.name.split("-")[0] for path in (tmp_path / "dist").iterdir()] == ["gwother"]


def test_a_requirement_that_the_runs_wheel_does_not_meet_is_an_error(builder, tmp_path):
    sources = (project(tmp_path, "gwbase"), project(tmp_path, "gwapp", ["gwbase>=2"]))
    result = builder("build", *sources, *CELL, "--json", status=1)
    assert by_project(result) == {"gwbase": "built", "gwapp": "failed"}
    assert "gwbase>=2" in result.err


def test_projects_that_need_each_other_are_refused(gpuwheel, tmp_path):
    sources = (project(tmp_path, "gwa", ["gwb"]), project(tmp_path, "gwb", ["gwa"]))
    assert "gwa needs gwb needs gwa" in gpuwheel("build", *sources, *CELL, status=2).err


def test_cells_run_side_by_side_with_one_live_line_each(builder, tmp_path):
    sources = (meeting(tmp_path, "gwa", "gwb"), meeting(tmp_path, "gwb", "gwa"))
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 200))
    os.set_blocking(screen, False)
    shown = b""
    options = {"stderr": terminal, "env": {"TERM": "xterm"}}
    with builder.start("build", *sources, *CELL, *SIDE_BY_SIDE, **options) as process:
        while process.poll() is None:
            time.sleep(0.02)
            shown += open(screen, "rb", closefd=False).read() or b""  # noqa: SIM115
        assert process.returncode == 0, shown.decode()
    frames = [frame.split("\r\n") for frame in shown.decode().split("\r\x1b[K")]
    assert any(
        sorted(line.split(": running ")[0] for line in frame)
        == [f"[1/2] gwa {CELL_ID}", f"[2/2] gwb {CELL_ID}"]
        for frame in frames
    )


def test_a_killed_run_leaves_no_process_of_any_cell(builder, tmp_path):
    sources = (meeting(tmp_path, "gwa", "never"), meeting(tmp_path, "gwb", "never"))
    marks = [tmp_path / "gwa.mark", tmp_path / "gwb.mark"]
    with builder.start("build", *sources, *CELL, *SIDE_BY_SIDE) as process:
        wait_until(lambda: all(mark.exists() and mark.read_text() for mark in marks), process)
        process.kill()
        process.communicate(timeout=30)
    assert not any(is_alive(mark.read_text()) for mark in marks)
    (tmp_path / "never.mark").touch()
    assert set(by_project(builder("build", *sources, *CELL, "--json")).values()) == {"built"}


def test_a_compile_error_ends_its_cell_at_once_and_shows_under_a_time_limit(builder, tmp_path):
    # The compiler waits for ever to read this pipe, as it would for minutes on a large file.
    os.mkfifo(tmp_path / "endless.h")
    files = {"host.cpp": "int broken = undeclared_name;", "kernel.cu": f'#include "{tmp_path}/endless.h"'}
    source = torch_project(tmp_path / "p", files=files)
    result = builder("build", source, *CELL, *SIDE_BY_SIDE, "--time-limit", "3m", "--json", status=1)
    (cell,) = result.json["cells"]
    assert cell["status"] == "failed"
    assert "undeclared_name" in result.err and "run it again" not in result.err
    assert "undeclared_name" in Path(cell["log"]).read_text()
