// Where a runner can get this very gpuwheel. Its name is on no public index, so anyone could take that.
#pragma once

#include <string>

namespace gpuwheel::workflow {

// `git+https://HOST/PATH@COMMIT`: as its installer recorded, else as its build did. Empty when neither knows.
std::string own_git_requirement();

}  // namespace gpuwheel::workflow
