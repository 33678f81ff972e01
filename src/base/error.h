// The one error type. It is thrown anywhere, and caught per cell and per command.
#pragma once

#include <stdexcept>
#include <string>

#include "base/finding.h"

namespace gpuwheel {

class Error : public std::runtime_error {
 public:
  // The job failed: exit status 1.
  explicit Error(const std::string& subject, std::string cause = {}, std::string hint = {});
  // Bad usage, configuration or input: exit status 2.
  static Error usage(const std::string& subject, std::string cause = {}, std::string hint = {});

  // The same error under a finding id, such as `cuda-not-found`.
  Error with_id(FindingId id) const;

  const std::string& cause() const { return cause_; }
  const std::string& hint() const { return hint_; }
  FindingId id() const { return id_; }
  int exit_status() const { return exit_status_; }

  // Subject and cause on one line.
  std::string message() const;
  Finding finding() const;

 private:
  std::string cause_;
  std::string hint_;
  FindingId id_;
  int exit_status_ = 1;
};

// Ctrl-C. Not an Error, so that it passes the handlers that keep a run going.
struct Interrupted : std::exception {
  const char* what() const noexcept override { return "interrupted"; }
};

}  // namespace gpuwheel
