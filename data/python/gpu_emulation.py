"""Answers a build script's questions about GPUs from the cell's architectures, in this process only."""

from __future__ import annotations

import sys
from types import SimpleNamespace
from typing import Any, Callable

from .import_hook import after_import


def _device(arch: str) -> SimpleNamespace:
    """`arch` is like sm_90a, or gfx90a:xnack-."""
    if arch.startswith("gfx"):
        digits = arch[3:].split(":")[0]
        generic = "-" in digits
        major, minor = (int(digits.split("-")[0]), 0) if generic else (int(digits[:-2]), int(digits[-2], 16))
    else:
        major, minor = divmod(int(arch[3:].rstrip("af")), 10)
    return SimpleNamespace(
        name=f"gpuwheel {arch}",
        major=major,
        minor=minor,
        gcnArchName=arch,
        total_memory=16 << 30,
        multi_processor_count=64,
        warp_size=64 if arch.startswith("gfx9") else 32,
        is_integrated=0,
        is_multi_gpu_board=0,
    )


def _answers(archs: list[str]) -> dict[str, Callable[..., Any]]:
    devices = [_device(arch) for arch in archs]

    def find(device: Any = None) -> SimpleNamespace:
        number = str(device).rpartition(":")[2]
        return devices[int(number) if number.isdigit() else 0]

    return {
        "is_available": lambda: True,
        "device_count": lambda: len(devices),
        "current_device": lambda: 0,
        "get_device_properties": find,
        "get_device_name": lambda device=None: find(device).name,
        "get_device_capability": lambda device=None: (find(device).major, find(device).minor),
        "get_arch_list": lambda: [arch.rstrip("af") if arch.startswith("sm_") else arch for arch in archs],
        "is_bf16_supported": lambda *_, **__: devices[0].major >= 8,
    }


def _replace(cuda: Any, name: str, answer: Callable[..., Any], asked: set[str]) -> None:
    original = getattr(cuda, name, answer)

    def emulated(*arguments: Any, **options: Any) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        # Told of a GPU, the rest of torch would go on to open it.
        if caller.split(".")[0] in ("torch", "triton") and caller != "torch.utils.cpp_extension":
            return original(*arguments, **options)
        if not caller.startswith("torch."):
            asked.add(name)
        return answer(*arguments, **options)

    emulated.__dict__.update(getattr(original, "__dict__", {}))
    setattr(cuda, name, emulated)


def install(archs: list[str]) -> set[str]:
    """Returns a set that fills with the names of the functions that the project calls."""
    asked: set[str] = set()

    def emulate(torch: Any) -> None:
        for name, answer in _answers(archs).items():
            _replace(torch.cuda, name, answer, asked)

    if "torch" in sys.modules:
        emulate(sys.modules["torch"])
    else:
        after_import("torch", emulate)
    return asked
