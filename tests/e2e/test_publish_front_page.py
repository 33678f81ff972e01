"""The index's front page, in a real browser."""

import os
import subprocess

from support import browser as browsers
from support.index import serve
from support.packing import LINUX, WINDOWS
from support.publishing import LENIENT, installer_variables, labelled_wheel

from tools.dev.build import use_build_tools

BUILDS = [
    ("1.10+cu130torch2.11", WINDOWS),
    ("1.9+cu130torch2.11", WINDOWS),
    ("2.0rc1+cu130torch2.11", WINDOWS),
    ("3.0+cu130torch2.11", WINDOWS),  # yanked
    ("1.10+cu126torch2.7", "cp311-cp311-win_amd64"),
    ("1.10+rocm7.2torch2.11", LINUX),
    ("1.10+cu128torch2.10", "cp310-abi3-linux_x86_64"),
]


def test_a_person_s_choices_lead_to_a_line_that_installs(gpuwheel, tmp_path):
    for version, tag in BUILDS:
        labelled_wheel(tmp_path / "dist", version, tag=tag)
    gpuwheel("publish", "dist", "--to", "site/whl", "--upload", LENIENT)
    gpuwheel("publish", "demo-3.0*", "--to", "site/whl", "--upload", "--yank", "</script><h1>wrong")

    with serve(tmp_path / "site") as address, browsers.start() as browser:

        def choose(**choices):
            for axis, value in choices.items():
                browser.click(f'#{axis} input[value="{value}"] + span')
            return browser.evaluate("document.getElementById('command').textContent").splitlines()

        def offered(axis):
            return browser.evaluate(
                f"[...document.querySelectorAll('#{axis} input:enabled')].map(i => i.value)"
            )

        browser.open(f"{address}/whl/")
        torch, wheel = choose(system="Windows", python="3.12")
        assert torch.startswith('pip install "torch==2.11.*" --index-url https://') and torch.endswith(
            "/cu130"
        )
        assert (
            wheel
            == f'pip install "demo==1.10+cu130torch2.11" --extra-index-url "{address}/whl/cu130/torch2.11/"'
        )
        assert (offered("python"), offered("backend")) == (["3.12", "3.11"], ["cu130"])
        assert offered("version") == ["1.10", "1.9", "2.0rc1"]
        assert "demo==1.10+cu126torch2.7" in choose(python="3.11")[1]

        line = choose(system="Linux", python="3.13", installer="uv")[1]
        assert browser.evaluate("document.getElementById('file').href").endswith(
            "/whl/cu128/torch2.10/demo/demo-1.10%2Bcu128torch2.10-cp310-abi3-linux_x86_64.whl"
        )
        assert browser.evaluate("performance.getEntriesByType('resource').length") == 0
        assert browser.evaluate("document.querySelectorAll('h1').length") == 1

        path = f"{use_build_tools()}{os.pathsep}{os.environ['PATH']}"
        env = {**installer_variables(), "PATH": path, "UV_DEFAULT_INDEX": f"{address}/nothing/"}
        subprocess.run(["sh", "-c", f"{line} --target installed"], cwd=tmp_path, env=env, check=True)
    assert (tmp_path / "installed/demo-1.10+cu128torch2.10.dist-info").is_dir()


def test_a_farm_s_table_shows_each_cell_and_leads_to_its_install_lines(gpuwheel, tmp_path):
    for number in range(9):
        labelled_wheel(tmp_path / "dist", "2.0+cu130torch2.13", name=f"ops{number}", tag=LINUX)
    labelled_wheel(tmp_path / "dist", "1.0+cu130torch2.13", name="ops1", tag="cp315-cp315-linux_x86_64")
    labelled_wheel(tmp_path / "dist", "2.0+cu126torch2.7", name="ops2", tag=LINUX)
    labelled_wheel(tmp_path / "dist", "2.0+cu130torch2.13", name="ops3", tag=WINDOWS)
    gpuwheel("publish", "dist", "--to", "site", "--upload", LENIENT)

    with serve(tmp_path / "site") as address, browsers.start() as browser:

        def table():
            """A cell as the first letters of `newest` and `older`, with a dot for each missing Python."""
            bars = "[...cell.querySelectorAll('i')].map(bar => bar.className[4] ?? '.').join('')"
            rows = "[...document.querySelector('table').rows]"
            return browser.evaluate(
                f"{rows}.map(row => [...row.cells].map(cell => cell.textContent || {bars}))"
            )

        def command():
            return browser.evaluate("document.getElementById('command').textContent").splitlines()

        browser.open(address)
        assert table()[:5] == [
            ["torch", "2.13", "2.7"],
            ["Backend", "cu130", "cu126"],
            ["ops0 2.0", "n.", ""],
            ["ops1 2.0", "no", ""],
            ["ops2 2.0", "n.", "n."],
        ]
        browser.click("tbody tr:nth-child(3) td:last-child button")
        assert "ops2==2.0+cu126torch2.7" in command()[1]

        # The default index has this torch for Python 3.12, and not for 3.15.
        browser.click('#project option[value="ops1"]')
        assert command()[0] == 'pip install "torch==2.13.*"'
        browser.click('#python input[value="3.15"] + span')
        assert command()[0].endswith("/whl/cu130") and "ops1==1.0" in command()[1]

        browser.click('#project option[value="ops3"]')
        browser.click('#system input[value="Windows"] + span')
        assert [row for row in table()[2:] if row[1]] == [["ops3 2.0", "n"]]
