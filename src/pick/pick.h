// pick/ finds the published wheel that fits an environment, and installs that wheel.
//
//   listing.h  the wheels that a folder, an index or a GitHub release offers
//   choose.h   ranks those wheels by their names, with no I/O
//
// Invariants:
// - Every wheel of the project that is not chosen has a reason.
// - A page or a list on the web cannot point at this machine's files, or read its variables.
// - A wheel is verified against the environment before it is installed, and the environment's torch stays.
#pragma once

#include <optional>
#include <string>

#include "environment/python.h"
#include "pick/choose.h"

namespace gpuwheel::pick {

// As the user typed them. What is empty comes from the Python that `python` names, or the active one.
struct Request {
  std::string requirement;  // `flash-attn`, or `flash-attn==2.8.3`
  std::string python;       // a version, or the path of an interpreter or environment
  std::string torch;
  std::string backend;
  std::string platform;
  std::string cxx11abi;
  Archs gpus;
  bool install = false;
};

struct Environment {
  Wanted wanted;
  std::optional<environment::Python> python;  // none when the options left nothing to read from one
};

// Throws a usage error.
Environment read_environment(const Request& request);
// `Python 3.12, torch 2.11.0, CUDA 13.0, win_amd64`
std::string describe(const Wanted& wanted);
// The command that builds the wheel when none fits.
std::string build_command(const Wanted& wanted);

Choice pick_wheel(const Strings& places, const Wanted& wanted);
// Verifies the wheel against the environment first, and leaves its torch as it is.
void install(const IndexFile& file, const Environment& environment);

}  // namespace gpuwheel::pick
