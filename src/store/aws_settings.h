// Region, endpoints and the source of credentials, from AWS's standard variables and files.
// The instance metadata service is no source: it is never asked.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/error.h"
#include "platform/variables.h"
#include "store/signature.h"

namespace gpuwheel::store {

// A role, and where the token that it trusts comes from: a file, or else GitHub Actions.
struct WebIdentity {
  std::string role;
  std::string session;
  Path token_file{};
  std::string request_url{};
  std::string request_token{};
};

struct AwsSettings {
  std::string region;
  std::string s3_endpoint;  // empty for AWS itself
  std::string sts_endpoint;
  std::string ca_bundle;
  // Exactly one of the next three members is set.
  std::optional<Keys> keys;
  std::optional<WebIdentity> identity;
  std::optional<Error> no_credentials;
  std::string origin;  // of the credentials, for messages
};

// A `role` that is not empty comes before all other credentials.
AwsSettings read_aws_settings(const Variables& variables, const std::string& role);
std::string aws_domain(std::string_view region);
bool is_region_name(std::string_view text);

using Profile = std::map<std::string, std::string>;
// The sections of a config or credentials file. A key nested under `s3 =` is named `s3.KEY`.
std::map<std::string, Profile> parse_profiles(std::string_view text);

}  // namespace gpuwheel::store
