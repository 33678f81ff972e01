// The keys to sign with, renewed before they expire. Safe from several threads.
// STS is asked once per call: transient errors are for the caller's with_retries().
#pragma once

#include <mutex>

#include "store/aws_settings.h"
#include "store/store.h"

namespace gpuwheel::store {

class Credentials {
 public:
  Credentials(AwsSettings settings, StoreOptions options)
      : settings_(std::move(settings)), options_(std::move(options)), keys_(settings_.keys) {}

  // Nothing when there are none, and requests go unsigned.
  std::optional<Keys> current();
  // For when a server calls `refused` expired. Says whether current() now gives other keys.
  bool renew(const Keys& refused);

 private:
  void assume_role();

  AwsSettings settings_;
  StoreOptions options_;
  std::mutex mutex_;
  std::optional<Keys> keys_;
  Clock::time_point renew_at_ = Clock::time_point::max();
};

// The `sub` claim of a JSON web token, which is not verified; empty when there is none.
std::string token_subject(std::string_view token);

}  // namespace gpuwheel::store
