#include "store/aws_settings.h"

#include "base/url.h"
#include "io/text_file.h"
#include "platform/files.h"
#include "store/store.h"

namespace gpuwheel::store {
namespace {

std::string value_in(const Profile& profile, const std::string& key) {
  return profile.contains(key) ? profile.at(key) : "";
}

// Each setting is the first of its variables that is set, else the profile's key.
class AwsSources {
 public:
  explicit AwsSources(const Variables& variables) : variables_(variables) {
    if (const std::string named = get({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}); !named.empty()) name_ = named;
    Sections config = read_sections("AWS_CONFIG_FILE", "config");
    Sections credentials = read_sections("AWS_SHARED_CREDENTIALS_FILE", "credentials");
    if (name_ != "default" && !config.contains("profile " + name_) && !credentials.contains(name_))
      throw Error::usage(fmt::format("there is no AWS profile `{}`", printable(name_)), "",
                         "correct AWS_PROFILE, or unset it");
    // Of two values for a key, merge() keeps the earlier.
    profile_.merge(credentials[name_]);
    if (name_ == "default") profile_.merge(config[name_]);
    profile_.merge(config["profile " + name_]);
    services_ = config["services " + value_in(profile_, "services")];
  }

  const std::string& profile_name() const { return name_; }

  // Trimmed, because a pasted secret often ends with a line break.
  std::string get(std::initializer_list<std::string_view> names, const std::string& key = "") const {
    for (const std::string_view name : names)
      if (const std::string value = variables_.get(name); !trim(value).empty())
        return std::string(trim(value));
    return value_in(profile_, key);
  }

  // Variables come before the file, and in each the service's own setting before the general one.
  std::string endpoint_of(const std::string& service) const {
    std::string endpoint = get({"AWS_ENDPOINT_URL_" + upper(service), "AWS_ENDPOINT_URL"});
    if (endpoint.empty()) endpoint = value_in(services_, service + ".endpoint_url");
    return endpoint.empty() ? value_in(profile_, "endpoint_url") : endpoint;
  }

 private:
  using Sections = std::map<std::string, Profile>;

  Sections read_sections(std::string_view variable_name, std::string_view file_name) const {
    const std::string named = get({variable_name});
    const Path path = named.empty() ? user_home() / ".aws" / file_name : Path(named);
    return is_file(path) ? parse_profiles(read_text(path, 16 * mib)) : Sections();
  }

  const Variables& variables_;
  std::string name_ = "default";
  Profile profile_;
  Profile services_;
};

std::string read_endpoint(const AwsSources& sources, const std::string& service) {
  std::string endpoint = sources.endpoint_of(service);
  if (endpoint.empty()) return endpoint;
  const Url url = Url::parse(endpoint);
  if (!is_web_url(endpoint) || !url.user.empty() || !url.query.empty())
    throw Error::usage(fmt::format("`{}` is not an AWS endpoint", printable(without_secrets(endpoint))), "",
                       "set AWS_ENDPOINT_URL to the form https://host or https://host:port");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint;
}

Error no_aws_credentials(std::string cause, std::string hint) {
  return Error("there are no credentials for S3", std::move(cause), std::move(hint)).with_id(access_denied);
}

void use_keys(AwsSettings& settings, const Keys& keys, const std::string& origin) {
  settings.origin = origin;
  if (!keys.id.empty() && !keys.secret.empty())
    settings.keys = keys;
  else
    settings.no_credentials = no_aws_credentials(
        fmt::format("the {} is missing from {}", keys.id.empty() ? "key's id" : "secret key", origin),
        "give both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
}

void use_role(AwsSettings& settings, const AwsSources& sources, const std::string& role) {
  settings.origin = fmt::format("the role {}", printable(role));
  WebIdentity identity{role, sources.get({"AWS_ROLE_SESSION_NAME"}, "role_session_name"),
                       sources.get({"AWS_WEB_IDENTITY_TOKEN_FILE"}, "web_identity_token_file"),
                       sources.get({"ACTIONS_ID_TOKEN_REQUEST_URL"}),
                       sources.get({"ACTIONS_ID_TOKEN_REQUEST_TOKEN"})};
  if (identity.session.empty()) identity.session = "gpuwheel";
  if (!identity.token_file.empty() || (!identity.request_url.empty() && !identity.request_token.empty()))
    settings.identity = std::move(identity);
  else
    settings.no_credentials =
        no_aws_credentials(fmt::format("{} needs a web identity token", settings.origin),
                           "on GitHub Actions give the job `permissions: id-token: write`; elsewhere set "
                           "AWS_WEB_IDENTITY_TOKEN_FILE");
}

void use_profile(AwsSettings& settings, const AwsSources& sources) {
  const auto key = [&](const std::string& name) { return sources.get({}, name); };
  const std::string origin = fmt::format("the profile `{}`", printable(sources.profile_name()));
  const Keys keys{key("aws_access_key_id"), key("aws_secret_access_key"), key("aws_session_token")};
  for (const std::string other : {"source_profile", "credential_source", "sso_session", "sso_start_url",
                                  "login_session", "credential_process"}) {
    if (key(other).empty()) continue;
    settings.no_credentials =
        no_aws_credentials(fmt::format("{} uses `{}`, which gpuwheel does not follow", origin, other),
                           "`aws configure export-credentials --format env` prints variables that work");
    return;
  }
  if (!key("role_arn").empty())
    use_role(settings, sources, key("role_arn"));
  else if (!keys.id.empty() || !keys.secret.empty())
    use_keys(settings, keys, origin);
  else
    settings.no_credentials = no_aws_credentials(
        "",
        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or pass --role on GitHub Actions");
}

void choose_credentials(AwsSettings& settings, const AwsSources& sources, const std::string& role) {
  const Keys keys{sources.get({"AWS_ACCESS_KEY_ID"}), sources.get({"AWS_SECRET_ACCESS_KEY"}),
                  sources.get({"AWS_SESSION_TOKEN"})};
  if (!role.empty())
    use_role(settings, sources, role);
  else if (!keys.id.empty() || !keys.secret.empty())
    use_keys(settings, keys, "the environment");
  else if (const std::string named = sources.get({"AWS_ROLE_ARN"}); !named.empty())
    use_role(settings, sources, named);
  else
    use_profile(settings, sources);
}

}  // namespace

std::map<std::string, Profile> parse_profiles(std::string_view text) {
  std::map<std::string, Profile> profiles;
  Profile* section = nullptr;
  std::string group;  // a key without a value, such as `s3 =`, whose deeper lines are its own
  std::size_t group_indent = 0;
  for (const std::string& whole : split_lines(text)) {
    const std::string_view line = trim(whole);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    const std::size_t indent = whole.find_first_not_of(" \t");
    if (indent <= group_indent) group.clear();
    const std::size_t equals = line.find('=');
    if (line[0] == '[' && group.empty()) {
      section = &profiles[join(split(line.substr(1, line.find(']') - 1), " \t\""), " ")];
    } else if (section != nullptr && equals != std::string_view::npos) {
      const std::string key = group + lower(trim(line.substr(0, equals)));
      if (const std::string_view value = trim(line.substr(equals + 1)); !value.empty()) {
        (*section)[key] = value;
      } else if (group.empty()) {
        group = key + ".";
        group_indent = indent;
      }
    }
  }
  return profiles;
}

std::string aws_domain(std::string_view region) {
  if (region.starts_with("eusc-")) return fmt::format("{}.amazonaws.eu", region);
  return fmt::format("{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
}

bool is_region_name(std::string_view text) {
  return !text.empty() && percent_encode(text) == text && !contains(text, ".");
}

AwsSettings read_aws_settings(const Variables& variables, const std::string& role) {
  const AwsSources sources(variables);
  AwsSettings settings{.region = sources.get({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region"),
                       .s3_endpoint = read_endpoint(sources, "s3"),
                       .sts_endpoint = read_endpoint(sources, "sts"),
                       .ca_bundle = sources.get({"AWS_CA_BUNDLE"}, "ca_bundle")};
  if (settings.region.empty()) settings.region = "us-east-1";
  if (!is_region_name(settings.region))
    throw Error::usage(fmt::format("`{}` is not an AWS region", printable(settings.region)), "",
                       "set AWS_REGION to a name such as us-east-1");
  if (settings.sts_endpoint.empty()) settings.sts_endpoint = "https://sts." + aws_domain(settings.region);
  choose_credentials(settings, sources, role);
  return settings;
}

}  // namespace gpuwheel::store
