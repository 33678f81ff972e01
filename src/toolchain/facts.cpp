#include "toolchain/facts.h"

#include "base/error.h"
#include "io/knowledge.h"
#include "platform/system.h"

namespace gpuwheel::toolchain {

const Value& toolchain_facts() {
  static const Value facts = load_data("toolchain");
  return facts;
}

Strings words_of(const Value& list) {
  return split(join(list.strings(), " "), " ");
}

Value entry_since(const Value& table, const Version& version) {
  Version best;
  Value found;
  for (const auto& [key, entry] : table.members()) {
    const Version since = Version::leading(key);
    if (since > version || since < best) continue;
    best = since;
    found = entry;
  }
  return found;
}

bool is_since(const Version& version, const Value& since) {
  return version >= Version::leading(since.text());
}

HostLimits tabled_limits(const Version& cuda) {
  const CudaFacts* facts = compatibility().find_cuda(cuda);
  if (facts == nullptr) return {};
  return {facts->max_gcc, facts->max_clang, facts->min_msc_ver, facts->max_msc_ver};
}

Version tabled_min_cuda(const Version& toolset) {
  return Version::leading(entry_since(toolchain_facts()["stl-needs-cuda"], toolset).text());
}

Strings cuda_library_headers(const Strings& libraries) {
  const Value& known = toolchain_facts()["cuda"]["libraries"];
  Strings headers;
  for (const std::string& library : libraries) {
    if (known[library].is_null()) {
      Strings names;
      for (const Value::Member& member : known.members()) names.push_back(member.key);
      throw Error::usage(fmt::format("unknown CUDA library `{}`", library), "",
                         "choose " + join_words(names, "or"));
    }
    headers.push_back(known[library]["header"].text());
  }
  return headers;
}

RocmSource rocm_source(const Backend& backend, Os os) {
  for (const AmdWindowsFacts& release : compatibility().amd_windows)
    if (os == Os::windows && release.backend == backend) return {release.index, release.links};
  return {entry_since(toolchain_facts()["rocm"]["indexes"], backend.version).text(), ""};
}

bool can_install_rocm(const Backend& backend, Os os) {
  const RocmSource source = rocm_source(backend, os);
  return !source.index.empty() || !source.links.empty();
}

Path own_toolkits_folder() {
  return gpuwheel_home() / "toolkits";
}

}  // namespace gpuwheel::toolchain
