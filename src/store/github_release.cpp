#include "store/github_release.h"

#include <set>

#include "base/url.h"
#include "platform/variables.h"

namespace gpuwheel::store {
namespace {

// A draft's description holds `<!-- gpuwheel is uploading: RUN -->`, so the run after a killed one knows it.
constexpr std::string_view draft_mark = "<!-- gpuwheel is uploading: ";
constexpr std::string_view draft_mark_end = " -->";

std::string mark_of_this_run() {
  return fmt::format("{}{}{}", draft_mark, variable("GITHUB_RUN_ID"), draft_mark_end);
}

std::string without_draft_mark(std::string description) {
  const std::size_t start = description.find(draft_mark);
  const std::size_t end = description.find(draft_mark_end, start);
  return end == std::string::npos ? description
                                  : description.erase(start, end + draft_mark_end.size() - start);
}

std::string path_of_release(const Value& release) {
  return fmt::format("/releases/{}", release["id"].integer());
}

Value find_public_release(const GitHubApi& api, const std::string& tag) {
  const Reply reply = api.call(api.request("GET", "/releases/tags/" + percent_encode(tag)));
  if (reply.status == 404) return {};
  api.require_success(reply, "read the releases");
  return json_of(reply);
}

void delete_draft(const GitHubApi& api, const Value& draft) {
  const Reply reply = api.call(api.request("DELETE", path_of_release(draft)));
  if (reply.status != 404) api.require_success(reply, "remove a second draft of the release");
}

}  // namespace

Value find_release(const GitHubApi& api, const std::string& tag) {
  Value found = find_public_release(api, tag);
  if (!found.is_null()) return found;
  // Only the listing shows drafts.
  for (const Value& release : api.list("/releases").items) {
    if (release["tag_name"].text() != tag) continue;
    if (!release["draft"].boolean()) return release;
    if (found.is_null() || release["id"].integer() < found["id"].integer()) found = release;
  }
  return found;
}

std::vector<Value> list_releases(const GitHubApi& api) {
  GitHubApi::Listing releases = api.list("/releases");
  if (releases.complete) return releases.items;
  std::set<std::string> listed;
  for (const Value& release : releases.items)
    if (!release["draft"].boolean()) listed.insert(release["tag_name"].text());
  const GitHubApi::Listing tags = api.list("/tags");
  if (!tags.complete)
    throw Error("cannot list every release", "GitHub lists only some of the repository's releases and tags",
                "an index would lack the oldest wheels, so leave out --pages, or publish to S3");
  for (const Value& tag : tags.items) {
    if (listed.contains(tag["name"].text())) continue;
    if (Value release = find_public_release(api, tag["name"].text()); !release.is_null())
      releases.items.push_back(std::move(release));
  }
  return releases.items;
}

Value create_draft(const GitHubApi& api, const Destination& destination) {
  // The comparison may have been minutes ago.
  if (Value present = find_release(api, destination.tag); !present.is_null()) return present;
  Value wanted = Value::table({{"tag_name", destination.tag}, {"draft", true}, {"body", mark_of_this_run()}});
  // A new tag belongs on the commit that was built, not on the newest of the default branch. A pushed tag
  // needs none, and a job's token may not name a commit whose workflows differ from that branch's.
  const bool names_commit = lower(variable("GITHUB_REPOSITORY")) == lower(destination.repository) &&
                            !variable("GITHUB_SHA").empty() &&
                            variable("GITHUB_REF") != "refs/tags/" + destination.tag;
  if (names_commit) wanted.set("target_commitish", variable("GITHUB_SHA"));
  const Reply reply = api.call("POST", "/releases", wanted);
  if (names_commit && (reply.status == 403 || reply.status == 404))
    throw Error(
        fmt::format("cannot create the release `{}` of {}", destination.tag, destination.repository),
        fmt::format("GitHub answered {}", reply.status),
        "the token needs `contents: write`; if the default branch's workflows have changed since this "
        "commit, create the release yourself as a draft and run this again")
        .with_id(access_denied);
  // GitHub lets drafts share a tag, so jobs that start together agree on the oldest.
  Value agreed = find_release(api, destination.tag);
  if (reply.status == 422 && !agreed.is_null()) return agreed;
  api.require_success(reply, fmt::format("create the release `{}`", destination.tag));
  Value created = json_of(reply);
  if (agreed.is_null() || agreed["id"].integer() == created["id"].integer()) return created;
  delete_draft(api, created);
  return agreed;
}

bool is_own_draft(const Value& release) {
  return release["draft"].boolean() && contains(release["body"].text(), draft_mark);
}

bool is_draft_of_earlier_attempt(const Value& release) {
  return release["draft"].boolean() && contains(release["body"].text(), mark_of_this_run()) &&
         parse_integer(variable("GITHUB_RUN_ATTEMPT")).value_or(1) > 1;
}

Value publish_draft(const GitHubApi& api, const Value& draft) {
  const std::string& tag = draft["tag_name"].text();
  // A draft loses its tag in an update that does not repeat it.
  const Reply reply = api.call(
      "PATCH", path_of_release(draft),
      Value::table(
          {{"tag_name", tag}, {"draft", false}, {"body", without_draft_mark(draft["body"].text())}}));
  if (reply.ok()) return json_of(reply);
  Value published = find_public_release(api, tag);
  if (published.is_null()) api.require_success(reply, fmt::format("publish the release `{}`", tag));
  if (published["id"].integer() == draft["id"].integer()) return published;
  delete_draft(api, draft);
  throw Error(fmt::format("cannot publish the release `{}`", tag),
              "another release of that tag was published during the upload",
              "run the command again, to add the files to that release");
}

}  // namespace gpuwheel::store
