"""`verify` must find no error in wheels that are in wide use."""

from collections import Counter
from pathlib import Path

from tools.dev import samples
from tools.dev.reports import Tally, errors, report

LINUX = """bitsandbytes==0.49.2 ctranslate2==4.6.0 cuda-bindings==13.0.3 cupy-cuda12x==13.6.0
faiss-gpu-cu12==1.12.0 jax-cuda12-plugin==0.6.2 nvidia-curand-cu12==10.3.9.90 nvidia-nvjpeg-cu12==12.4.0.76
onnxruntime-gpu==1.22.0 torch==2.6.0 torchao==0.13.0 torchaudio==2.6.0 torchcodec==0.7.0 torchvision==0.21.0
torchvision==0.26.0 triton==3.2.0 vllm==0.8.5 warp-lang==1.8.1 xformers==0.0.29.post2 xgboost==3.0.5"""
WINDOWS = """bitsandbytes==0.49.2 ctranslate2==4.6.0 cupy-cuda12x==13.6.0 nvidia-curand-cu12==10.3.9.90
torch==2.11.0 torchvision==0.26.0 xformers==0.0.32.post2"""


def main(gpuwheel: Path) -> None:
    tally = Tally()
    for system, requirements in {"linux": LINUX, "windows": WINDOWS}.items():
        for requirement in requirements.split():
            wheel = samples.wheel(requirement, system)
            # Those with NVIDIA code all serve this GPU.
            verdict = report(gpuwheel, "verify", wheel, "--gpu=A100", "--allow-no-device-code")
            warnings = Counter(one["id"] for one in verdict["findings"] if one["severity"] == "warning")
            tally.expect(f"{wheel.name} {' '.join(sorted(warnings))}", errors(verdict), [])
    tally.finish()
