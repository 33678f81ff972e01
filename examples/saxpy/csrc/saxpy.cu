#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "inputs.h"

namespace {

__global__ void saxpy_kernel(int64_t count, float a, const float* x, float* y) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

at::Tensor saxpy_cuda(double a, const at::Tensor& x, const at::Tensor& y) {
  check_inputs(x, y);
  const c10::cuda::CUDAGuard guard(x.device());
  const at::Tensor input = x.contiguous();
  at::Tensor result = y.clone(at::MemoryFormat::Contiguous);
  constexpr int threads = 256;
  saxpy_kernel<<<x.numel() / threads + 1, threads, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.numel(), static_cast<float>(a), input.data_ptr<float>(), result.data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return result;
}

}  // namespace

TORCH_LIBRARY_IMPL(saxpy, CUDA, library) {
  library.impl("saxpy", saxpy_cuda);
}
