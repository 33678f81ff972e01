#include "base/error.h"

namespace gpuwheel {

Error::Error(const std::string& subject, std::string cause, std::string hint)
    : std::runtime_error(subject), cause_(std::move(cause)), hint_(std::move(hint)) {}

Error Error::usage(const std::string& subject, std::string cause, std::string hint) {
  Error error(subject, std::move(cause), std::move(hint));
  error.exit_status_ = 2;
  return error;
}

Error Error::with_id(FindingId id) const {
  Error error = *this;
  error.id_ = id;
  return error;
}

std::string Error::message() const {
  return cause_.empty() ? what() : what() + (": " + cause_);
}

Finding Error::finding() const {
  return {id_, Severity::error, message(), hint_};
}

}  // namespace gpuwheel
