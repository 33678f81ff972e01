"""`gpuwheel.exe toolkit install msvc` against a mirror on loopback, on a machine with no Visual Studio."""

import os
import pty
import re
import select
import time
import tty

import pytest
from support.msvc_mirror import LICENSE, TOOLS, MsvcMirror, cabinet, cabinet_name, sdk_installers, vsix
from support.program import wait_until
from support.projects import plain_project, write
from support.web import Answer, answering, hanging_once
from support.windows import SDK, WindowsMachine

from tools.dev import wine

INSTALL = ("toolkit", "install", "msvc-14.44", "--accept-license")
CHANNEL = "vs/17/release/channel"
HEADERS = ("Microsoft.VC.14.44.17.14.CRT.Headers.base", None)
TOOLS_CABINET = cabinet_name(f"bin/{SDK}/x64")


@pytest.fixture
def machine(tmp_path):
    machine = WindowsMachine(tmp_path, user="张 伟")
    # Wine's msi.dll starts the desktop, which would hold the test's pipes while any other program uses it.
    machine.gpuwheel.variables["WINEDLLOVERRIDES"] = wine.start()["WINEDLLOVERRIDES"] + ";explorer.exe="
    return machine


@pytest.fixture
def mirror(machine):
    mirror = MsvcMirror()
    with answering(lambda request: mirror.answer(request)) as url:
        machine.set(GPUWHEEL_MSVC_MIRROR=url + "/")
        yield mirror


def left_in(machine):
    """All but the empty lock files."""
    home = machine.gpuwheel.home
    return [
        path.name
        for path in home.rglob("*")
        if path.parent != home and (path.is_dir() or path.stat().st_size)
    ]


def test_wine_a_bare_machine_gets_a_toolset_that_compiles_and_links(machine, mirror):
    gpuwheel, root = machine.gpuwheel, machine.gpuwheel.home / "toolkits/msvc-14.44"
    refusal = gpuwheel("run", "--backend", "cpu", "--", "cl", status=1).err
    assert refusal.index("`gpuwheel toolkit install msvc-14.44`") < refusal.index("winget")
    assert mirror.requests == []

    result = gpuwheel("toolkit", "install", "msvc", "--accept-license", "--json")
    assert result.json["backend"] == "msvc-14.44"
    assert result.json["path"].endswith(r"\toolkits\msvc-14.44")
    assert LICENSE in result.err
    files = {str(file.relative_to(root)): file.read_bytes() for file in root.rglob("*") if file.is_file()}
    sdk = {
        name: data for part in sdk_installers().values() for name, data in part.items() if "arm64" not in name
    }
    assert {name: data for name, data in files.items() if not name.startswith("VC/")} == {
        f"Windows Kits/10/{name}": data for name, data in sdk.items()
    }
    tools = root / "VC/Tools/MSVC/14.44.35207"
    programs = {file.name for file in tools.glob("bin/*/*/*")}
    assert programs == {"cl.exe", "link.exe", "lib.exe", "1033", "vcruntime140d.dll"}
    assert (tools / "include/c++ notes.h").is_file()
    assert not (tools / "lib/x64/store").exists()
    assert not any(cabinet_name(f"bin/{SDK}/arm64") in path for path in mirror.requests)
    assert [path.name for path in root.parent.iterdir() if path.is_dir()] == ["msvc-14.44"]

    write(
        machine.project,
        {"answer.cpp": "#include <stdio.h>\n__declspec(dllexport) int answer() { return 42; }"},
    )
    gpuwheel("run", "--backend", "cpu", "--", "cl", "/c", "/MD", "/GS-", "answer.cpp")
    gpuwheel("run", "--backend", "cpu", "--", "link", "/dll", "answer.obj", "ucrt.lib")
    assert b"answer" in (machine.project / "answer.dll").read_bytes()

    mirror.requests.clear()
    gpuwheel("toolkit", "install", "msvc-14.44")
    assert mirror.requests == []
    (tools / "lib/x64/msvcrtd.lib").unlink()
    gpuwheel(*INSTALL)
    assert (tools / "lib/x64/msvcrtd.lib").is_file()


def test_wine_the_cells_choose_the_toolset_and_several_lie_side_by_side(machine, mirror):
    def installed():
        return [
            (each["name"], each["origin"]) for each in gpuwheel("toolkit", "list", "--json").json["toolsets"]
        ]

    gpuwheel = machine.gpuwheel
    matrix = (
        '[matrix]\ntorch = ["2.7.1"]\nbackend = ["cu118", "cu128"]\npython = ["3.11"]\n[gpu]\ncuda = "8.6"\n'
    )
    plain_project(machine.project, matrix)
    gpuwheel("toolkit", "install", "msvc", "--accept-license")
    gpuwheel("toolkit", "install", "msvc-14.51", "--accept-license")
    assert installed() == [("msvc-14.51", "gpuwheel"), ("msvc-14.39", "gpuwheel")]
    assert "it has 14.39 and 14.44" in gpuwheel("toolkit", "install", "msvc-14.41", INSTALL[-1], status=2).err
    gpuwheel("toolkit", "remove", "msvc-14.51")
    assert installed() == [("msvc-14.39", "gpuwheel")]


def test_wine_a_yes_from_a_pipe_accepts_no_licence(machine, mirror):
    result = machine.gpuwheel(*INSTALL[:-1], stdin=b"yes\r\n", status=2)
    assert LICENSE in result.err
    assert "--accept-license" in result.err
    assert mirror.requests == [CHANNEL]
    assert list(machine.gpuwheel.home.rglob("*")) == []


def at_a_terminal(gpuwheel, answer, *arguments):
    """Types `answer` at the question. Returns the exit status, and the screen's text as one line."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)  # Wine does so only as it starts to read, and would miss an Enter typed before that
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    screen, deadline = b"", time.monotonic() + 300
    with gpuwheel.start(*arguments, env={"TERM": "xterm"}, **streams) as process:
        try:
            while (ready := select.select([ours], [], [], 0.2)[0]) or process.poll() is None:
                assert time.monotonic() < deadline, screen
                screen += os.read(ours, 65536) if ready else b""
                if answer and b"[y/N]" in screen:
                    os.write(ours, answer)
                    answer = b""
        finally:
            process.kill()
    os.close(ours)
    os.close(theirs)
    assert not answer, screen
    return process.returncode, re.sub(r"\r+\n", "", screen.decode())


def test_wine_build_and_run_ask_at_a_terminal(machine, mirror):
    machine.set(GPUWHEEL_INSTALL_TOOLKITS="1")
    plain_project(machine.project)
    cells = ("--torch", "2.7.1", "--backend", "cpu", "--python", "3.11", "--python", "3.12")
    status, screen = at_a_terminal(machine.gpuwheel, b"\r", "build", *cells)
    assert (status, mirror.requests) == (1, [CHANNEL])
    assert LICENSE in screen
    assert "msvc-not-found" in screen
    assert not (machine.gpuwheel.home / "toolkits").exists()
    command = ("run", "--backend", "cpu", "--", "cmd", "/c", "exit")
    status, screen = at_a_terminal(machine.gpuwheel, b"y\r", *command)
    assert (status, "Using MSVC 14.44.35207" in screen) == (0, True), screen


def test_wine_a_killed_install_shows_nothing_and_resumes(machine, mirror):
    gpuwheel, toolkits = machine.gpuwheel, machine.gpuwheel.home / "toolkits"
    large = os.urandom(1_000_000)  # more than WinHTTP waits for before it hands any over
    mirror.add_installer(TOOLS, sdk_installers()[TOOLS] | {f"bin/{SDK}/x64/rcdll.dll": large})
    mirror.publish()
    gpuwheel.shell = None  # so that the kill reaches gpuwheel itself
    with hanging_once(mirror.files.get, TOOLS_CABINET) as (url, offsets):
        with gpuwheel.start(*INSTALL, "--mirror", url) as process:
            part = toolkits / ".downloads-msvc-14.44" / f"{TOOLS_CABINET}.part"
            wait_until(lambda: part.is_file() and part.stat().st_size, process)
            process.kill()
        assert not (toolkits / "msvc-14.44").exists()
        gpuwheel(*INSTALL, "--mirror", url)
    assert [offset > 0 for offset in offsets] == [False, True]
    assert (toolkits / f"msvc-14.44/Windows Kits/10/bin/{SDK}/x64/rcdll.dll").read_bytes() == large
    assert [path.name for path in toolkits.iterdir() if path.is_dir()] == ["msvc-14.44"]


def test_wine_a_failing_server_loses_no_download(machine, mirror):
    answer = mirror.answer
    mirror.answer = lambda request: Answer(503) if TOOLS_CABINET in request.path else answer(request)
    assert "503" in machine.gpuwheel(*INSTALL, status=1).err
    mirror.answer = answer
    mirror.requests.clear()
    machine.gpuwheel(*INSTALL)
    assert not any(path.endswith((".vsix", ".msi")) for path in mirror.requests)


def changed_on_the_way(mirror):
    mirror.files |= {path: data + b"!" for path, data in mirror.files.items() if path.endswith(TOOLS_CABINET)}


def publishing(sdk=None, headers=None, tools=None):
    def change(mirror):
        if tools:
            mirror.add_installer(TOOLS, tools)
        mirror.sdk |= {name: make(mirror.sdk[name]) for name, make in (sdk or {}).items()}
        if headers:
            mirror.packages[CHANNEL][HEADERS] = headers
        mirror.publish()

    return change


FAULTS = {
    "wrong hash": (changed_on_the_way, "SHA-256"),
    "cut vsix": (publishing(headers=vsix({"VC/a.h": b"a"})[:60]), "cannot read the archive"),
    "cut msi": (publishing({f"{TOOLS}-x86_en-us.msi": lambda data: data[:600]}), "cannot read the installer"),
    "cut cab": (publishing({TOOLS_CABINET: lambda data: data[:-5]}), "it is damaged"),
    "other cab": (publishing({TOOLS_CABINET: lambda _: cabinet(("other", b"a"))}), "it lacks `rc.exe`"),
    "vsix climbs": (publishing(headers=vsix({"VC/" + "%2E%2E%2F" * 4 + "escaped": b"a"})), "leads outside"),
    "msi climbs": (publishing(tools={"Include/../../../../../escaped": b"a"}), "leads outside"),
    "incomplete": (publishing(tools={f"bin/{SDK}/x64/rc.exe": b"a"}), "x64/mt.exe"),
    "no JSON": (lambda mirror: mirror.files.update({CHANNEL: b"<html>Sign in</html>"}), "not valid JSON"),
    "no channel": (lambda mirror: mirror.files.clear(), "404"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_wine_a_bad_download_leaves_nothing(machine, mirror, tmp_path, fault):
    spoil, message = FAULTS[fault]
    spoil(mirror)
    result = machine.gpuwheel(*INSTALL, status=None)
    assert result.status in (1, 2)
    assert message in result.err
    assert [*left_in(machine), *tmp_path.rglob("escaped")] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("install", "msvc-2022"), "msvc-14.44"),
        (("install", "msvc", "--with", "npp"), "does not apply"),
        (("remove", "msvc"), "which toolset"),
    ],
)
def test_bad_usage(gpuwheel, arguments, message):
    with answering(lambda _: Answer(404)) as url:
        assert message in gpuwheel("toolkit", *arguments, env={"GPUWHEEL_MSVC_MIRROR": url}, status=2).err


def test_on_linux_the_install_needs_gpuwheel_exe(gpuwheel):
    with answering(lambda _: Answer(404)) as url:
        done = gpuwheel(
            "toolkit", "install", "msvc", "--accept-license", env={"GPUWHEEL_MSVC_MIRROR": url}, status=1
        )
    assert "need gpuwheel.exe" in done.err
