// Microsoft's servers, or a mirror that holds the same paths.
#pragma once

#include "msvc/manifest.h"

namespace gpuwheel::msvc {

class Source {
 public:
  // With a mirror, no other host is asked.
  explicit Source(std::string mirror);

  Value read_manifest(const std::string& url) const;
  // Into `folder`, each under its name and checked by its hash. A later call resumes.
  void download(const std::vector<Payload>& payloads, const Path& folder, const std::string& title) const;
  // Says what download() is about to fetch, and from where.
  void announce(const std::vector<Payload>& payloads, const std::string& title) const;

 private:
  std::string address_of(const std::string& url) const;

  std::string mirror_;
};

}  // namespace gpuwheel::msvc
