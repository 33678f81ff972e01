#include "tinyblas.h"

namespace {

__global__ void saxpy_kernel(int count, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

}  // namespace

int tinyblas_gpus() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

const char* tinyblas_saxpy(int count, float a, const float* x, float* y) {
  const size_t size = count * sizeof(float);
  float* both = nullptr;
  if (cudaMalloc(&both, 2 * size) == cudaSuccess) {
    cudaMemcpy(both, x, size, cudaMemcpyHostToDevice);
    cudaMemcpy(both + count, y, size, cudaMemcpyHostToDevice);
    saxpy_kernel<<<count / 256 + 1, 256>>>(count, a, both, both + count);
    cudaMemcpy(y, both + count, size, cudaMemcpyDeviceToHost);
    cudaFree(both);
  }
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
