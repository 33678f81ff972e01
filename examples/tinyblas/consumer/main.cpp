#include <tinyblas.h>

#include <array>
#include <cstdio>

int main() {
  if (tinyblas_gpus() == 0) {
    std::puts("tinyblas is linked; there is no GPU to run it on");
    return 0;
  }
  const std::array<float, 3> x{1, 2, 3};
  std::array<float, 3> y{10, 20, 30};
  const char* error = tinyblas_saxpy(3, 2, x.data(), y.data());
  const bool right = error == nullptr && y == std::array<float, 3>{12, 24, 36};
  std::printf("tinyblas_saxpy is %s %s\n", right ? "right" : "wrong", error != nullptr ? error : "");
  return right ? 0 : 1;
}
