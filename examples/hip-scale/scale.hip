#include <hip/hip_runtime.h>

#include "scale.h"

__global__ void scale_kernel(float* numbers, int count, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) numbers[i] *= factor;
}

int scale(float* numbers, int count, float factor) {
  constexpr int block = 256;
  if (count > 0) scale_kernel<<<(count + block - 1) / block, block>>>(numbers, count, factor);
  return hipGetLastError();
}
