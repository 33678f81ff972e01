"""Compares both operators with torch's own arithmetic, on the GPU too where there is one."""

import torch

import saxpy

for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
    x = torch.rand(1_000_003, device=device)
    y = torch.rand_like(x)
    torch.testing.assert_close(saxpy.saxpy(2.5, x, y), 2.5 * x + y)
    torch.testing.assert_close(saxpy.dot(x, y), x.double().dot(y.double()).float(), rtol=1e-4, atol=0)
    print("saxpy and dot are right on", torch.cuda.get_device_name() if device == "cuda" else "the CPU")
