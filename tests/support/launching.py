"""For tests of the object cache."""

import os
import shutil
import subprocess

from support.projects import write


def launch(gpuwheel, *command, **options):
    """Returns what became of the source."""
    gpuwheel("launch", *command, **options)
    return max(gpuwheel("cache", "why", "--json").json["files"], key=lambda event: event["began"])


def assert_as_without_the_cache(gpuwheel, *command, env=None, cwd=None):
    folder = cwd or gpuwheel.folder
    gpuwheel("launch", *command, "-o", "cached.o", env=env, cwd=folder)
    subprocess.run([*command, "-o", "plain.o"], cwd=folder, env={**os.environ, **(env or {})}, check=True)
    assert (folder / "cached.o").read_bytes() == (folder / "plain.o").read_bytes()
    return (folder / "cached.o").read_bytes()


def compile_c(program, source, *options):
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-xc", "-", "-o", program, *options], input=source.encode(), check=True)


def with_assembler(folder, script):
    """The variables under which GCC runs `script` as its assembler, once it has read all headers.

    A compiled program starts the script, so that the cache takes it for a part of the compiler.
    """
    write(folder, {"tools/as.sh": f"#!/bin/sh\nAS={shutil.which('as')}\n{script}\n"})
    source = (
        f'#include <unistd.h>\nint main(int n, char** argv) {{ return execv("{folder}/tools/as.sh", argv); }}'
    )
    compile_c(folder / "tools/as", source)
    return {"COMPILER_PATH": str(folder / "tools")}
