"""On a machine with a GPU and the wheels of `./dev trial sdists`: compares each kernel with torch."""

import causal_conv1d
import torch
import torch_scatter
import torchsort

torch.manual_seed(0)
print(torch.cuda.get_device_name(), "with torch", torch.__version__)

x, weight = torch.randn(2, 64, 128, device="cuda"), torch.randn(64, 4, device="cuda")
expected = torch.nn.functional.conv1d(x.cpu(), weight.cpu().unsqueeze(1), padding=3, groups=64)[..., :128]
torch.testing.assert_close(causal_conv1d.causal_conv1d_fn(x, weight).cpu(), expected, rtol=1e-4, atol=1e-4)
print("causal-conv1d is right")

values, index = torch.randn(10_000, device="cuda"), torch.randint(0, 50, (10_000,), device="cuda")
expected = torch.zeros(50, device="cuda").scatter_reduce(0, index, values, "amax", include_self=False)
torch.testing.assert_close(torch_scatter.scatter_max(values, index)[0], expected)
print("torch-scatter is right")

rows = torch.randn(8, 100, device="cuda")
torch.testing.assert_close(
    torchsort.soft_sort(rows).cpu(), torchsort.soft_sort(rows.cpu()), rtol=1e-3, atol=1e-3
)
print("torchsort is right")
