"""Completion in the real shells. bash and zsh get a terminal, and a real Tab."""

import json
import os
import pty
import re
import select
import subprocess

import pytest
from support.program import executable

from tools.dev import install

# What is typed before the Tab, and the word that it then ends with.
CASES = {
    "pub": "publish",
    "ci g": "github",
    "toolkit rem": "remove",
    "ci github --ch": "--check",
    "publish dist --to 'a b' --upl": "--upload",
    "plan --torch 2.7 --tor": "--torch",
    "cache stats --j": "--json",
    "--vers": "--version",
    "inspect ./some": "./something.whl",
    "publish --to ./some": "./something.whl",
    "run -- nvcc --back": "--back",
}


@pytest.fixture
def env(tmp_path):
    (tmp_path / "something.whl").touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gpuwheel").symlink_to(executable("linux"))
    return {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "HOME": str(tmp_path), "TERM": "dumb"}


def example_of(gpuwheel, shell):
    return gpuwheel("completions", shell, "--help").out.partition("Example:")[2].strip()


def last_words_after_tab(argv, setup, env):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)

    def enter(keys):
        os.write(ours, keys.encode() + b"\n")
        screen = b""
        # Keys that come before the next prompt do not reach the line editor.
        while not re.search(rb"(?s)<<[^$]*>>.*ready>", screen):
            assert select.select([ours], [], [], 120)[0], screen
            screen += os.read(ours, 4096)
        return screen.decode()

    with subprocess.Popen(argv, env=env, cwd=env["HOME"], start_new_session=True, **streams) as shell:
        try:
            enter(f"""{setup}; last() {{ echo "<<${{@: -1}}>>"; }}; PS1='ready>'; last set""")
            # Ctrl-A goes to the start, so that `last` gets the completed line.
            screens = [enter(f"gpuwheel {typed}\t\x01last ") for typed in CASES]
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)
    return [re.search(r"<<([^$]*)>>", screen)[1] for screen in screens]


def test_bash(gpuwheel, env):
    completed = last_words_after_tab(["bash", "--norc", "-i"], example_of(gpuwheel, "bash"), env)
    assert completed == list(CASES.values())


@pytest.mark.parametrize("how", ["sourced", "on fpath"])
def test_zsh(gpuwheel, env, how):
    install.debian("zsh")
    setup = {
        "sourced": example_of(gpuwheel, "zsh"),
        "on fpath": "gpuwheel completions zsh > _gpuwheel; fpath+=(~); autoload compinit; compinit -u",
    }[how]
    assert last_words_after_tab(["zsh", "-f", "-i"], f"bindkey -e; {setup}", env) == list(CASES.values())


def test_powershell(gpuwheel, env, tmp_path):
    script = f"""
        {example_of(gpuwheel, "powershell")}
        foreach ($typed in $env:CASES | ConvertFrom-Json) {{
            $offers = (TabExpansion2 "gpuwheel $typed" (9 + $typed.Length)).CompletionMatches
            if ($offers) {{ $offers.CompletionText -join " " }} else {{ $typed.Split(" ")[-1] }}
        }}
    """
    (tmp_path / "test.ps1").write_text(script)
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    pwsh = install.conda("powershell", "powershell=7.6") / "bin/pwsh"
    done = subprocess.run(
        [pwsh, "-NoProfile", "-File", "test.ps1"],
        env={**env, **quiet, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "CASES": json.dumps(list(CASES))},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.splitlines() == list(CASES.values()), done.stderr
