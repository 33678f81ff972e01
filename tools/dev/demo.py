"""Builds examples/saxpy, and shows what the wheel holds."""

import json

from tools.dev.build import build
from tools.dev.shell import ROOT, output, run, say


def demo(*, quick: bool) -> None:
    gpuwheel = build("linux", "gpuwheel", quick=quick) / "gpuwheel"
    say(
        "gpuwheel build examples/saxpy (the first run downloads torch, and CUDA if there is none: about 3 GB)"
    )
    run(gpuwheel, "build", "examples/saxpy")
    say("a second run finds nothing to do")
    wheel = json.loads(output(gpuwheel, "build", "examples/saxpy", "--json"))["cells"][0]["artifact"]
    wheel = wheel.removeprefix(f"{ROOT}/")
    say(f"gpuwheel inspect {wheel}")
    run(gpuwheel, "inspect", wheel)
