#pragma once

#if defined(_WIN32) && defined(SCALE_BUILDING)
#define SCALE_API __declspec(dllexport)
#else
#define SCALE_API
#endif

// Multiplies `count` numbers in the GPU's memory by `factor`. Returns a hipError_t.
extern "C" SCALE_API int scale(float* numbers, int count, float factor);
