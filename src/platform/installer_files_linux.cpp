#include "base/error.h"
#include "platform/installer_files.h"

namespace gpuwheel {

std::vector<Strings> read_msi_table(const Path& msi, const std::string& /*table*/,
                                    const Strings& /*columns*/) {
  throw Error::usage(fmt::format("cannot read `{}`", msi), "only gpuwheel.exe reads .msi files");
}

void extract_cabinet(const Path& cabinet, const std::function<Path(const std::string& name)>& /*place*/) {
  throw Error::usage(fmt::format("cannot read `{}`", cabinet), "only gpuwheel.exe reads .cab files");
}

}  // namespace gpuwheel
