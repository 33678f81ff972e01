// Installs Microsoft's compiler and a Windows SDK in gpuwheel's home, with no administrator.
#pragma once

#include <optional>

#include "toolchain/choice.h"

namespace gpuwheel::toolchain {

// `msvc-14.44` for the series 14.44, and back. Plain `msvc` gives an empty version, and other text nothing.
std::string msvc_name(const Version& series);
std::optional<Version> parse_msvc_name(std::string_view name);

// The toolsets worth installing that fit the request's torch and the toolkit of `choice`, oldest first.
std::vector<Version> fitting_toolsets(const Request& request, const Choice& choice);
// The newest of the toolsets that fit the most requests on this machine.
Version toolset_for(const std::vector<Request>& requests);

struct MsvcInstall {
  Version series;
  std::string mirror;           // in place of Microsoft's servers
  bool accept_license = false;  // else the person at the terminal is asked
};
// GPUWHEEL_MSVC_MIRROR.
std::string msvc_mirror_from(const Variables& variables);

// Returns the toolset's folder, which appears only when it is whole. Does nothing when it is whole already.
Path install_msvc(const MsvcInstall& request);

// At a terminal, offers the toolsets that these requests lack. After a no, choose() names the command.
void offer_msvc(const std::vector<Request>& requests);

}  // namespace gpuwheel::toolchain
