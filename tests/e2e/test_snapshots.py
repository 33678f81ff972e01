"""Each command's whole output, against the transcripts in tests/snapshots.

A line that starts with `$ ` is a command, and the lines below it are what the command printed. Lines that
went to standard error start with `! `. GPUWHEEL_UPDATE_SNAPSHOTS=1 writes the transcripts again: read their
diff.
"""

import os
import re
import shlex
import subprocess
import sys

import pytest
from support import cuda

from tools.dev.shell import ROOT

TRANSCRIPTS = sorted((ROOT / "tests/snapshots").glob("*.txt"))
# What differs between runs or machines.
VARYING = {
    r"http://127\.0\.0\.1:\d+": "[SERVER]",
    r"\b(\d+m )?\d+(\.\d+)? ?m?s\b": "[TIME]",
    r"\b\d+(\.\d+)? ([KMGT]iB|B|bytes)\b": "[SIZE]",
    r"(?<=[-.=\"])(?=[a-f]*\d|[a-f]{6}\b)([0-9a-f]{64}|[0-9a-f]{16}|[0-9a-f]{6})\b": "[HASH]",
    r'(?<="seconds": )[\d.e-]+': "[TIME]",
    r"(?m)^  (GCC|Clang) .* PATH +/usr/bin/\S+-\d+\n": "",
    r"(?m)^  Clang .*\n": "",
    r"\b(GCC|Clang|glibc|git|uv|ninja) +\d+(\.\d+)+": r"\1 [VERSION]",
    r"manylinux_2_\d+": "manylinux_[GLIBC]",
    r"\b\d+ (processors?|cores?)": "[N] cores",
    rf"\b3\.{sys.version_info.minor}(\.\d+)?\b": "[PYTHON]",
    rf"\bcp3{sys.version_info.minor}\b": "cp[PYTHON]",
    # The width of a column follows the values above.
    r"(?<=[^\s!])  +|(?m:^) {9,}": "  ",
    r"(?m) +$": "",
}


def commands_in(transcript):
    return re.findall(r"^\$ (.*)", transcript.read_text(), re.MULTILINE)


def steady(text, sandbox):
    text = text.replace(str(sandbox.root), "[ROOT]").replace(str(cuda.toolkit()), "[CUDA]")
    for pattern, replacement in VARYING.items():
        text = re.sub(pattern, replacement, text)
    return text


def play(command, sandbox):
    """A command other than gpuwheel prepares the next one, and runs in a shell."""
    if not command.startswith("gpuwheel "):
        subprocess.run(command, shell=True, cwd=sandbox.folder, check=True)
        return ""
    words, _, saved = command.partition(" > ")
    words, _, source = words.partition(" < ")
    stdin = (sandbox.folder / source).read_bytes() if source else b""
    result = sandbox.gpuwheel(*shlex.split(words)[1:], stdin=stdin, status=None)
    if saved:
        (sandbox.folder / saved).write_text(result.out)
    errors = "".join(f"! {line}\n" for line in result.err.splitlines())
    return steady(errors + result.out, sandbox) + (f"[exit {result.status}]\n" if result.status else "")


@pytest.mark.parametrize("transcript", TRANSCRIPTS, ids=lambda path: path.stem)
def test_the_output_is_as_recorded(sandbox, transcript):
    played = "\n".join(f"$ {command}\n{play(command, sandbox)}" for command in commands_in(transcript))
    if os.environ.get("GPUWHEEL_UPDATE_SNAPSHOTS"):
        transcript.write_text(played)
    assert played == transcript.read_text()


def test_each_command_has_a_snapshot(gpuwheel):
    def commands_below(*words):
        listed = gpuwheel(*words, "--help").out.partition("Commands:\n")[2].partition("\n\n")[0]
        names = [line.split()[0] for line in listed.splitlines()]
        return [found for name in names for found in commands_below(*words, name)] or [" ".join(words)]

    recorded = [f"{command} " for transcript in TRANSCRIPTS for command in commands_in(transcript)]
    missing = [
        name
        for name in commands_below()
        if not any(line.startswith(f"gpuwheel {name} ") for line in recorded)
    ]
    assert missing == []
