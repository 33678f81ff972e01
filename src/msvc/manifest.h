// Which files to download for a toolset, by the two manifests that the Visual Studio Installer reads: a
// channel, which points to a package list. Nothing here touches the network or the disk.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/value.h"
#include "model/version.h"

namespace gpuwheel::msvc {

struct Channel {
  std::string license;  // the address of the Build Tools' terms
  std::string package_list;
};
Channel read_channel(const Value& channel);

struct Payload {
  std::string name;  // a plain file name
  std::string url;
  std::string sha256;
  std::uint64_t size = 0;  // for display only: Microsoft's sizes of .vsix files are a little off
};

struct Selection {
  std::vector<Payload> toolset;  // .vsix files
  Version sdk;
  std::vector<Payload> installers;  // the SDK's .msi files
  // All files of the SDK by their names in lower case. Only an installer's tables say which .cab it needs.
  std::map<std::string, Value> sdk_files;

  Payload cabinet(const std::string& name) const;
};

// `series` is like 14.44, and `facts` is [msvc] of data/toolchain.toml.
Selection select_payloads(const Value& package_list, const Version& series, const Value& facts);

}  // namespace gpuwheel::msvc
