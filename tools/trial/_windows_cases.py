"""What `./dev trial windows` builds with the real MSVC."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class WheelCase:
    source: str  # a requirement, or a folder of this repository
    torch: str
    cuda: str
    script: str  # runs with the wheel installed, and must print `printed`
    printed: str
    options: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()  # that the script needs beside torch and NumPy
    arch: str = "8.6"
    own_environment: bool = False  # gpuwheel makes the environment
    shorten: Callable[[Path, Path], None] | None = None  # copies the sdist to a folder, with fewer sources
    wheel: str = ""  # the name that the wheel must have


FLASH_KERNELS = ("flash_fwd_hdim32_fp16_causal_sm80", "flash_fwd_hdim64_fp16_causal_sm80")
FLASH_KERNEL = re.compile(r'\s*"csrc/flash_attn/src/(flash_(\w+)_hdim(\d+)_(\w+16)(_causal)?_sm80)\.cu",\s*')
FLASH_FUNCTIONS = {
    "fwd": ("run_mha_fwd_", "Flash_fwd_params"),
    "fwd_split": ("run_mha_fwd_splitkv_dispatch", "Flash_fwd_params"),
    "bwd": ("run_mha_bwd_", "Flash_bwd_params"),
}


def _shorten_flash_attention(sdist: Path, source: Path) -> None:
    """All its kernel files take a day. A DLL must define whatever it calls, so the others abort."""
    shutil.copytree(sdist, source, ignore=shutil.ignore_patterns("composable_kernel"))
    stubs = ["#include <cstdlib>", "struct CUstream_st;"]
    stubs += ["namespace cutlass { struct half_t; struct bfloat16_t; }", "namespace flash {"]
    for function, parameters in FLASH_FUNCTIONS.values():
        signature = f"void {function}({parameters}&, CUstream_st*)"
        stubs += [f"struct {parameters};", f"template <class, int, bool> {signature} {{ std::abort(); }}"]
    kept = []
    for line in (source / "setup.py").read_text().splitlines(keepends=True):
        kernel = FLASH_KERNEL.fullmatch(line)
        if not kernel or kernel[1] in FLASH_KERNELS:
            kept.append(
                line.replace('flash_attn/flash_api.cpp",', 'flash_attn/flash_api.cpp", "omitted.cpp",')
            )
            continue
        function, parameters = FLASH_FUNCTIONS[kernel[2]]
        number = "cutlass::half_t" if kernel[4] == "fp16" else "cutlass::bfloat16_t"
        causal = "true" if kernel[5] else "false"
        stubs.append(
            f"template void {function}<{number}, {kernel[3]}, {causal}>({parameters}&, CUstream_st*);"
        )
    (source / "setup.py").write_text("".join(kept))
    (source / "omitted.cpp").write_text("\n".join([*stubs, "}", ""]))


WHEELS = {
    "saxpy": WheelCase(
        "examples/saxpy",
        "2.11.0",
        "13.0",
        "import torch, saxpy; print(saxpy.saxpy(2.0, torch.ones(2), torch.ones(2)).tolist())",
        "[3.0, 3.0]",
        own_environment=True,
    ),
    # Its .cu file includes torch/extension.h.
    "torchsort": WheelCase(
        "torchsort==0.1.10",
        "2.11.0",
        "13.0",
        "import torch, torchsort, torchsort.isotonic_cuda\n"
        "print(torchsort.soft_rank(torch.tensor([[8.0, 0.0, 5.0]]), regularization_strength=0.1).tolist())",
        "[[3.0, 1.0, 2.0]]",
    ),
    # Its .cu file includes torch/extension.h too, and this torch needs C++20.
    "torch-linear-assignment": WheelCase(
        "torch-linear-assignment==0.1.0rc0",
        "2.16.0",
        "13.2",
        "import torch, torch_linear_assignment._backend as module; print(module.has_cuda())",
        "True",
        options=("--env", "TLA_BUILD_LEGACY_CUDA=1"),
        requirements=("scipy",),
    ),
    # It uses CUB. No CUDA 12 compiler for Windows is on PyPI, so torch 2.7 poses as a CUDA 13 build.
    "diso": WheelCase(
        "diso==0.1.4",
        "2.7.1",
        "13.0",
        "import torch, diso._C; print(diso._C.CUMCFloat.__name__)",
        "CUMCFloat",
    ),
    # Its .cu file has `using namespace torch`. A pixel's correlation with itself is its sum of squares.
    "spatial-correlation-sampler": WheelCase(
        "spatial-correlation-sampler==0.5.0",
        "2.7.1",
        "13.0",
        "import torch; from spatial_correlation_sampler import spatial_correlation_sample as correlate\n"
        "pixel = torch.tensor([1.0, 2.0]).view(1, 2, 1, 1); print(correlate(pixel, pixel).item())",
        "5.0",
    ),
    "cmake-extension": WheelCase(
        "tools/trial/cmake_extension",
        "2.11.0",
        "13.0",
        "import torch, cmake_extension; print(torch.ops.cmake_extension.total(torch.ones(5)).item())",
        "5.0",
    ),
    # With the options that stand for its batch file.
    "flash-attn": WheelCase(
        "flash-attn==2.8.3",
        "2.16.0",
        "13.2",
        "import torch, flash_attn_2_cuda; print(flash_attn_2_cuda.fwd.__name__)",
        "fwd",
        options=(
            *("--env", "FLASH_ATTENTION_FORCE_CXX11_ABI=FALSE"),
            *("--label", "{backend}torch{torch}cxx11abiFALSE"),
        ),
        arch="8.0",
        shorten=_shorten_flash_attention,
        wheel="flash_attn-2.8.3+cu132torch2.16.0cxx11abiFALSE-cp311-cp311-win_amd64.whl",
    ),
}
