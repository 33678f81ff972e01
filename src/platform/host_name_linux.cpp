#include <sys/utsname.h>

#include "platform/host_name.h"

namespace gpuwheel {

std::string host_name() {
  utsname names{};
  return uname(&names) == 0 ? static_cast<const char*>(names.nodename) : "";
}

}  // namespace gpuwheel
