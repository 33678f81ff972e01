#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "inputs.h"

namespace {

__global__ void dot_kernel(int64_t count, const float* x, const float* y, float* total) {
  float sum = 0;
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    sum += x[i] * y[i];
  for (int distance = warpSize / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, sum);
}

at::Tensor dot_cuda(const at::Tensor& x, const at::Tensor& y) {
  check_inputs(x, y);
  const c10::cuda::CUDAGuard guard(x.device());
  const at::Tensor left = x.contiguous();
  const at::Tensor right = y.contiguous();
  at::Tensor total = x.new_zeros({});
  dot_kernel<<<128, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.numel(), left.data_ptr<float>(), right.data_ptr<float>(), total.data_ptr<float>());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return total;
}

}  // namespace

TORCH_LIBRARY_IMPL(saxpy, CUDA, library) {
  library.impl("dot", dot_cuda);
}
