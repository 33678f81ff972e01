// CUB comes first on purpose: it includes windows.h, whose macros then reach torch's headers.
#include <cub/device/device_reduce.cuh>
// Keeps the order above.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <torch/library.h>

namespace {

at::Tensor total(const at::Tensor& numbers) {
  if (!numbers.is_cuda()) return numbers.sum();
  at::Tensor sum = numbers.new_empty({});
  const float* first = numbers.const_data_ptr<float>();
  std::size_t bytes = 0;
  cub::DeviceReduce::Sum(nullptr, bytes, first, sum.data_ptr<float>(), numbers.numel());
  const c10::DataPtr scratch = c10::cuda::CUDACachingAllocator::get()->allocate(bytes);
  cub::DeviceReduce::Sum(scratch.get(), bytes, first, sum.data_ptr<float>(), numbers.numel());
  return sum;
}

}  // namespace

TORCH_LIBRARY(cmake_extension, library) {
  library.def("total", total);
}
