"""What the user sees of a run: skipping, failing, stopping and progress."""

import os
import pty
import signal
import termios
from pathlib import Path

from support.program import wait_until
from support.projects import CELL, finding_ids, is_alive, plain_project, write

# Like ninja, it starts a process in a group of its own, which also ignores polite requests.
HANG = """
    import os, signal, subprocess, sys, time
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "60"], preexec_fn=os.setpgrp)
    open(sys.argv[1], "w").write(f"{os.getpid()} {child.pid}")
    time.sleep(60)
"""


def statuses(builder, project, *options, **more):
    return [
        cell["status"] for cell in builder("build", project, *CELL, "--json", *options, **more).json["cells"]
    ]


def test_a_cell_is_built_again_only_when_an_input_changes(builder, tmp_path):
    project = plain_project(tmp_path / "p", files={"switches.py": "import os\nos.getenv('PLAIN_FAST')"})
    assert statuses(builder, project) == ["built"]
    (project / "setup.py").touch()
    assert statuses(builder, project, env={"UNRELATED": "1", "UV_OFFLINE": "1"}) == ["up-to-date"]
    assert statuses(builder, project, env={"PLAIN_FAST": "1", "UV_OFFLINE": "1"}) == ["built"]
    write(project, {"plain/__init__.py": "VALUE = 2\n"})
    assert statuses(builder, project, env={"PLAIN_FAST": "1"}) == ["built"]
    next(tmp_path.glob("dist/*.whl")).write_bytes(b"damaged")
    assert statuses(builder, project, env={"PLAIN_FAST": "1"}) == ["built"]


def test_a_failed_cell_does_not_stop_the_others(builder, tmp_path):
    config = """
        [[override]]
        when = { python = "3.11" }
        test = ["python", "-c", "import plain; assert plain.VALUE == 2, 'wrong value'"]
    """
    project = plain_project(tmp_path / "p", f"{config}\n[matrix]\nos = ['linux', 'windows']")
    options = ("--python", "3.12", "--json")
    result = builder("build", project, *CELL, *options, status=1)
    cells = {cell["id"].removesuffix("-torch2.11.0-cu130"): cell for cell in result.json["cells"]}
    assert {name: cell["status"] for name, cell in cells.items()} == {
        "linux-cp311": "failed",
        "linux-cp312": "built",
        "windows-cp311": "skipped",
        "windows-cp312": "skipped",
    }
    assert finding_ids(cells["linux-cp311"]) == ["test-failed"]
    assert "wrong value" in result.err and "wrong value" in Path(cells["linux-cp311"]["log"]).read_text()
    assert "\x1b" not in result.err and "\r" not in result.err


def test_cells_of_another_system_alone_are_a_failure(builder, tmp_path):
    assert statuses(builder, plain_project(tmp_path / "p", "[matrix]\nos = 'windows'"), status=1) == [
        "skipped"
    ]


def test_a_wheel_for_any_python_is_built_once(builder, tmp_path):
    project = plain_project(tmp_path / "p", f'before = [["sh", "-c", "echo >> {tmp_path}/builds"]]')
    cells = builder("build", project, *CELL, "--python", "3.12", "--json").json["cells"]
    assert cells[0]["artifact"] == cells[1]["artifact"]
    assert (tmp_path / "builds").read_text() == "\n"


def test_ctrl_c_leaves_no_process_and_no_file(builder, tmp_path):
    pids = tmp_path / "pids"
    project = plain_project(tmp_path / "p", f'before = [["python", "hang.py", "{pids}"]]', {"hang.py": HANG})
    with builder.start("build", project, *CELL) as process:
        wait_until(lambda: pids.exists() and pids.read_text(), process)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert not any(map(is_alive, pids.read_text().split()))
    assert not list(tmp_path.glob("dist/*"))


def test_a_terminal_gets_one_live_line_and_a_closing_table(builder, tmp_path):
    fake = "import sys, time\nif 'bdist_wheel' in sys.argv:\n  print('[1/4] c++ -c a.cpp'); time.sleep(1)\n"
    fake += "  print('[2/4] c++ -c b.cpp'); time.sleep(1)\n"
    project = plain_project(tmp_path / "p")
    write(project, {"setup.py": fake + (project / "setup.py").read_text()})
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    with builder.start("build", project, *CELL, stderr=terminal, env={"TERM": "xterm"}) as process:
        table = process.stdout.read().decode()
    shown = os.read(screen, 1 << 16).decode()
    assert "\r\x1b[K[1/1] linux-cp311-torch2.11.0-cu130: compiling, 2/4 files, about " in shown
    assert table.splitlines()[1].split()[:2] == ["linux-cp311-torch2.11.0-cu130", "built"]


def test_a_variable_that_a_before_script_reads_is_an_input(builder, tmp_path):
    script = {"scripts/gen.sh": 'echo "$FLAVOUR" > plain/flavour.py'}
    project = plain_project(tmp_path / "p", 'before = [["sh", "scripts/gen.sh"]]', script)
    assert [statuses(builder, project, env={"FLAVOUR": one}) for one in "ab"] == [["built"], ["built"]]


def test_bad_input_in_the_source_is_status_2(gpuwheel, tmp_path):
    assert "holds no Python project" in gpuwheel("build", *CELL, status=2).err
    project = plain_project(tmp_path / "p")
    assert "not a git checkout" in gpuwheel("build", project, *CELL, "--label", "{commit}", status=2).err
    plain_project(project, 'patches = ["no.patch"]')
    assert "no.patch" in gpuwheel("build", project, *CELL, status=2).err


def test_a_requirement_keeps_its_bound_when_another_depends_on_it(builder, tmp_path):
    setup = "import setuptools, mine\nassert int(setuptools.__version__.split('.')[0]) < 82\n"
    setup += "setuptools.setup(name='plain', version='1', packages=['plain'])"
    system = '[build-system]\nrequires = ["setuptools<82", "setuptools-scm"]'
    project = plain_project(tmp_path / "p", files={"setup.py": setup, "pyproject.toml": system})
    extra = write(tmp_path / "extra", {"mine.py": ""})
    assert statuses(builder, project, "--env", f"PYTHONPATH={extra}") == ["built"]


def test_a_build_runs_at_low_priority_also_where_the_kernel_groups_by_session(builder, tmp_path):
    script = f"sleep 0.2; (nice; cat /proc/self/autogroup || echo nice 10) > {tmp_path}/priority"
    builder("build", plain_project(tmp_path / "p", f'before = [["sh", "-c", "{script}"]]'), *CELL)
    own, group = (tmp_path / "priority").read_text().splitlines()
    # The kernel may refuse an ordinary user.
    assert int(own) >= 10 and (group.endswith("nice 10") or os.geteuid() != 0)
