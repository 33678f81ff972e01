#pragma once

#if defined(_WIN32) && defined(tinyblas_EXPORTS)
#define TINYBLAS_API __declspec(dllexport)
#else
#define TINYBLAS_API
#endif

extern "C" {

// The number of GPUs; 0 without a driver.
TINYBLAS_API int tinyblas_gpus();

// y = a * x + y on the first GPU, for arrays in host memory. Returns null, or the error's text.
TINYBLAS_API const char* tinyblas_saxpy(int count, float a, const float* x, float* y);
}
