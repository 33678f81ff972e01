// The operators' schemas, and their CPU forms.
#include <Python.h>

#include "inputs.h"

namespace {

at::Tensor saxpy_cpu(double a, const at::Tensor& x, const at::Tensor& y) {
  check_inputs(x, y);
  return y.add(x, a);
}

at::Tensor dot_cpu(const at::Tensor& x, const at::Tensor& y) {
  check_inputs(x, y);
  return x.mul(y).sum();
}

}  // namespace

TORCH_LIBRARY(saxpy, library) {
  library.def("saxpy(float a, Tensor x, Tensor y) -> Tensor");
  library.def("dot(Tensor x, Tensor y) -> Tensor");
}

TORCH_LIBRARY_IMPL(saxpy, CPU, library) {
  library.impl("saxpy", saxpy_cpu);
  library.impl("dot", dot_cpu);
}

// An empty module, so that `import` loads this library on every system.
PyMODINIT_FUNC PyInit__C() {  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "_C", nullptr, -1};
  return PyModule_Create(&definition);
}
