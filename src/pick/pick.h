// pick/ finds the published wheel that fits an environment, and installs that wheel.
//
//   catalogue.h    where well-known packages come from, and which publishers the user has agreed to
//   listing.h      the wheels that a folder, an index or a GitHub release offers
//   offers.h       the same for many places side by side, of which some may be down
//   remote_wheel.h what can be learnt of a wheel without downloading it
//   choose.h       ranks wheels by their names, with no I/O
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
#include "wheel/metadata.h"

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
Platform host_platform();
// For the torch that `python` has, on this machine. The project stays empty.
Wanted wanted_by(const environment::Python& python, const Archs& gpus);
// `Python 3.12, torch 2.11.0, CUDA 13.0, win_amd64`
std::string describe(const Wanted& wanted);
// The command that builds the wheel when none fits.
std::string build_command(const Wanted& wanted);

// `places` may name publishers of the catalogue too. With none, the catalogue's trusted places are read.
Choice pick_wheel(const Strings& places, const Wanted& wanted);
// Why an installer would refuse a wheel with this METADATA, or replace torch to suit it; empty if neither.
std::string metadata_mismatch(const wheel::Metadata& metadata, const Wanted& wanted);
// Verifies the wheel against the environment first, and leaves its torch as it is.
void install(const IndexFile& file, const Environment& environment);

}  // namespace gpuwheel::pick
