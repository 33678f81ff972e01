"""Two torch operators for float32 tensors, on the CPU and on CUDA."""

import importlib

import torch

# Loading the module registers the operators. It needs torch's libraries, so it comes second.
importlib.import_module("saxpy._C")

saxpy = torch.ops.saxpy.saxpy
dot = torch.ops.saxpy.dot
