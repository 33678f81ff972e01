// The words of gpuwheel as types, with no I/O: versions, backends, architectures, platforms and cells.
//
// A cell is one combination of the matrix, and so one artefact: a wheel or a native library's archive.
// Its id is unique within its project, and appears in logs, records and JSON, so the id's form never changes.
#pragma once

#include <string>
#include <variant>

#include "base/text.h"
#include "model/arch.h"
#include "model/backend.h"
#include "model/platform.h"
#include "model/version.h"

namespace gpuwheel {

struct WheelCell {
  PythonVersion python{};
  TorchVersion torch{};
  Path interpreter{};  // of an existing environment to build in; empty when gpuwheel makes the environment
  Path base_python{};  // to make the environment from; empty for any Python of the version
};

struct LibraryCell {
  std::string config{};  // CMake's build type, such as `Release`
};

struct Cell {
  std::string project{};
  Platform target{};  // where the artefact runs, which need not be where it is built
  Backend backend{};
  Archs archs{};  // what the artefact must hold; none for `cpu`
  std::variant<WheelCell, LibraryCell> kind{};

  bool is_library() const { return std::holds_alternative<LibraryCell>(kind); }
  // These are empty for the other kind of cell.
  const PythonVersion& python() const { return wheel_or_empty().python; }
  const TorchVersion& torch() const { return wheel_or_empty().torch; }
  std::string config() const { return is_library() ? std::get<LibraryCell>(kind).config : ""; }
  const Path& interpreter() const { return wheel_or_empty().interpreter; }
  const Path& base_python() const { return wheel_or_empty().base_python; }
  // For changes. The cell must be a wheel's.
  WheelCell& wheel() { return std::get<WheelCell>(kind); }

  // `linux-cp312-torch2.11.0-cu130`, or `windows-cu130-release` for a library.
  std::string id() const;

 private:
  const WheelCell& wheel_or_empty() const;
};

}  // namespace gpuwheel
