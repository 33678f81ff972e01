// Dotted numbers, as of torch, CUDA, Python and compilers.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpuwheel {

class Version {
 public:
  Version() = default;
  Version(std::initializer_list<int> parts) : parts_(parts) {}
  // Digits and dots only.
  static std::optional<Version> parse(std::string_view text);
  // The numbers that `text` begins with: 2.6.0 of `2.6.0a0+git1`. Empty when there are none.
  static Version leading(std::string_view text);

  bool empty() const { return parts_.empty(); }
  std::size_t size() const { return parts_.size(); }
  int part(std::size_t index) const { return index < parts_.size() ? parts_[index] : 0; }
  int major() const { return part(0); }
  int minor() const { return part(1); }
  // The first two parts: 2.7 of 2.7.1.
  Version series() const { return {major(), minor()}; }
  bool starts_with(const Version& prefix) const;
  std::string to_string() const;

  // Missing parts count as zero: 2.7 equals 2.7.0.
  std::weak_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  std::vector<int> parts_;
};

// `3.12`, or the free-threaded `3.13t`.
struct PythonVersion {
  Version series;
  bool free_threaded = false;

  // Also `3.12.1`, `312`, `cp312`, `py312` and `python3.12`.
  static std::optional<PythonVersion> parse(std::string_view text);
  std::string to_string() const;
  std::string tag() const;           // cp312, cp313t
  std::string library_stem() const;  // python312, python313t: its DLL and import library on Windows

  auto operator<=>(const PythonVersion&) const = default;
};

// A build of torch, without its local part: `2.11.0`, `2.17.0.dev20261201`.
class TorchVersion {
 public:
  TorchVersion() = default;
  explicit TorchVersion(std::string text) : text_(std::move(text)), release_(Version::leading(text_)) {}

  bool empty() const { return text_.empty(); }
  const std::string& to_string() const { return text_; }
  // The numbers alone: 2.17.0 of `2.17.0.dev20261201`.
  const Version& release() const { return release_; }
  // 2.17. Releases of one series share their binary interface.
  Version series() const { return release_.series(); }
  bool is_nightly() const { return text_.find("dev") != std::string::npos; }

  bool operator==(const TorchVersion&) const = default;

 private:
  std::string text_;
  Version release_;
};

}  // namespace gpuwheel
