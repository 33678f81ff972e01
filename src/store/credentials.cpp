#include "store/credentials.h"

#include "base/base64.h"
#include "base/url.h"
#include "io/text_file.h"
#include "io/web.h"
#include "store/exchange.h"
#include "store/xml.h"

namespace gpuwheel::store {
namespace {

// The token is asked for anew each time, because it lasts only minutes.
std::string identity_token(const WebIdentity& identity) {
  if (!identity.token_file.empty()) return std::string(trim(read_text(identity.token_file, mib)));
  const std::string url = fmt::format("{}{}audience=sts.amazonaws.com", identity.request_url,
                                      contains(identity.request_url, "?") ? '&' : '?');
  const Page page = fetch_page(url, {{"authorization", "Bearer " + identity.request_token}}, mib);
  if (!page.response.ok())
    throw Error("cannot get an OIDC token from GitHub Actions",
                fmt::format("it answered {}", page.response.status),
                "give the job `permissions: id-token: write`")
        .with_id(access_denied);
  return parse_json(page.body, "the reply with the OIDC token")["value"].text();
}

// The subject has several forms, by environment, branch and the repository's age, so the hint quotes it.
std::string trust_hint(const std::string& token) {
  const std::string subject = token_subject(token);
  return fmt::format(
      "check that the role's trust policy admits the audience sts.amazonaws.com and {}",
      subject.empty() ? "the token's subject" : fmt::format("the subject `{}`", printable(subject)));
}

Error role_refused(const WebIdentity& identity, const Reply& reply, const std::string& token) {
  const Value fault = parse_xml(reply.body)["ErrorResponse"]["Error"];
  const std::string& code = fault["Code"].text();
  std::string cause = code.empty() ? fmt::format("the server answered {}", reply.status)
                                   : fmt::format("{} ({})", fault["Message"].text(), code);
  if (!token.empty()) cause = replace_all(cause, token, "***");
  const std::string subject = fmt::format("cannot assume the role {}", printable(identity.role));
  if (is_transient_status(reply.status) || code == "IDPCommunicationError" || code == "Throttling")
    return as_transient(Error(subject, printable(cause), "run the command again"));
  const std::string hint = code == "RegionDisabledException"
                               ? "activate STS in that region, or set AWS_REGION to another"
                               : trust_hint(token);
  return Error(subject, printable(cause), hint).with_id(access_denied);
}

}  // namespace

std::string token_subject(std::string_view token) {
  const Strings parts = split(token, ".");
  if (parts.size() != 3) return {};
  try {
    return parse_json(decode_base64url(parts[1]), "the token")["sub"].text();
  } catch (const Error&) {
    return {};
  }
}

void Credentials::assume_role() {
  const WebIdentity& identity = *settings_.identity;
  const std::string token = identity_token(identity);
  HttpRequest request{.method = "POST",
                      .url = settings_.sts_endpoint + "/",
                      .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                      .idle_timeout = options_.idle_timeout,
                      .ca_bundle = settings_.ca_bundle};
  set_body(request, encode_query({{"Action", "AssumeRoleWithWebIdentity"},
                                  {"Version", "2011-06-15"},
                                  {"RoleArn", identity.role},
                                  {"RoleSessionName", identity.session},
                                  {"WebIdentityToken", token}}));
  const Reply reply = send_once(request);
  const Value keys = parse_xml(
      reply.body)["AssumeRoleWithWebIdentityResponse"]["AssumeRoleWithWebIdentityResult"]["Credentials"];
  if (!reply.ok() || keys["AccessKeyId"].text().empty()) throw role_refused(identity, reply, token);
  keys_ = Keys{keys["AccessKeyId"].text(), keys["SecretAccessKey"].text(), keys["SessionToken"].text()};
  // The keys are renewed at half of their life, so that no part of an upload starts with keys that are about
  // to expire.
  const Clock::time_point now = Clock::now();
  const Clock::time_point expiry = parse_utc_time(keys["Expiration"].text()).value_or(now);
  renew_at_ = expiry > now ? now + (expiry - now) / 2 : Clock::time_point::max();
}

std::optional<Keys> Credentials::current() {
  const std::scoped_lock lock(mutex_);
  if (settings_.identity && (!keys_ || Clock::now() >= renew_at_)) assume_role();
  return keys_;
}

bool Credentials::renew(const Keys& refused) {
  const std::scoped_lock lock(mutex_);
  const auto changed = [&] { return keys_->id != refused.id || keys_->token != refused.token; };
  if (changed()) return true;
  if (settings_.identity) assume_role();
  // Another program may have written newer keys into the profile.
  else if (std::optional<Keys> keys = read_aws_settings(Variables::inherited(), options_.role).keys)
    keys_ = std::move(keys);
  return changed();
}

}  // namespace gpuwheel::store
