// The life of a GitHub release. An immutable release takes no file once it is public, and its tag can never
// be used again. So gpuwheel creates a draft, fills it, and only then publishes it.
#pragma once

#include "store/github_api.h"

namespace gpuwheel::store {

// The public release of the tag, else its oldest draft; null when there is neither.
Value find_release(const GitHubApi& api, const std::string& tag);
// Every release, also those past the end of GitHub's listing.
std::vector<Value> list_releases(const GitHubApi& api);

// Returns the release to upload to: a new draft, or what another job created at the same moment.
Value create_draft(const GitHubApi& api, const Destination& destination);
// Whether gpuwheel created the draft. Any other draft is its owner's to publish.
bool is_own_draft(const Value& release);
// Whether an earlier attempt of this GitHub Actions run created the draft. Attempts never overlap.
bool is_draft_of_earlier_attempt(const Value& release);
// Returns the published release.
Value publish_draft(const GitHubApi& api, const Value& draft);

}  // namespace gpuwheel::store
