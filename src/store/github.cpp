#include "store/github.h"

#include <map>
#include <mutex>

#include "base/url.h"
#include "io/digest.h"
#include "platform/variables.h"
#include "store/github_release.h"

namespace gpuwheel::store {
namespace {

struct Asset {
  Object object;
  std::int64_t id = 0;
  bool whole = false;  // a failed upload leaves an asset that has no bytes, and blocks its name
  std::string url;
};

std::string download_url(std::string_view repository_url, std::string_view tag, std::string_view name) {
  return fmt::format("{}/releases/download/{}/{}", repository_url, percent_encode(tag, "/"),
                     percent_encode(name));
}

// A draft's own links hold a stand-in for the tag, and stop working when it is published.
std::string lasting_link(const Value& asset, const Value& release) {
  const std::string& link = asset["browser_download_url"].text();
  const std::size_t tail = link.rfind("/releases/download/");
  if (tail == std::string::npos) return replace_all(link, "+", "%2B");
  return download_url(link.substr(0, tail), release["tag_name"].text(), asset["name"].text());
}

Asset read_asset(const Value& json, const Value& release, const std::string& key_prefix) {
  const std::string sha256 = asset_sha256(json);
  return {.object = {.key = key_prefix + json["name"].text(),
                     .size = static_cast<std::uint64_t>(json["size"].integer()),
                     .version = sha256.empty() ? json["id"].text() : sha256,
                     .sha256 = sha256,
                     .abandoned = is_draft_of_earlier_attempt(release)},
          .id = json["id"].integer(),
          .whole = json["state"].text() == "uploaded",
          .url = lasting_link(json, release)};
}

// One request at a time, as GitHub asks. The listing is kept between calls, to spare the rate limit.
class ReleaseStore : public Store {
 public:
  ReleaseStore(const Destination& destination, const StoreOptions& options, ReleaseScope scope)
      : api_(destination.repository, options),
        destination_(destination),
        tries_(options.tries),
        scope_(scope) {}

  std::optional<Object> find(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    const Asset* found = asset(key);
    return found != nullptr && found->whole ? std::optional(found->object) : std::nullopt;
  }

  std::vector<Object> list(const std::string& prefix) override {
    const std::scoped_lock lock(mutex_);
    load_assets();
    std::vector<Object> objects;
    for (const auto& [key, found] : *assets_)
      if (found.whole && key.starts_with(prefix)) objects.push_back(found.object);
    return objects;
  }

  bool stream(const std::string& key, const ReadSink& sink) override {
    const std::scoped_lock lock(mutex_);
    const Asset* found = asset(key);
    if (found == nullptr || !found->whole) return false;
    HttpRequest request = api_.request("GET", fmt::format("/releases/assets/{}", found->id));
    request.headers["accept"] = "application/octet-stream";
    const Reply reply = api_.call(request, sink);
    if (reply.status != 404) api_.require_success(reply, fmt::format("read `{}`", printable(key)));
    return reply.ok();
  }

  bool write(const std::string& key, const Content& content, const WriteOptions& options) override {
    check_fits(key, content.size());
    const std::scoped_lock lock(mutex_);
    if (!allows_write(options, find(key))) return false;
    if (release_.is_null()) release_ = create_draft(api_, destination_);
    Content::Reader body(content);
    return with_retries(tries_, [&](int attempt) {
      if (attempt > 1) {
        // The try whose reply was lost may have worked, or another job may have taken the name.
        load_assets();
        const std::optional<Object> present = find(key);
        if (present && sha256_of(*present) == content.sha256()) return true;
        if (!allows_write(options, present)) return false;
      }
      remove(key);
      upload(key, content, body, options);
      return true;
    });
  }

  void remove(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    if (const Asset* found = asset(key)) discard(*found);
    assets_->erase(key);
  }

  std::string url(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    if (assets_ && assets_->contains(key)) return assets_->at(key).url;
    const std::string server = variable("GITHUB_SERVER_URL");
    return download_url((server.empty() ? "https://github.com" : server) + "/" + destination_.repository,
                        destination_.tag, key);
  }

  std::optional<Error> missing_credentials() const override {
    if (api_.has_token()) return std::nullopt;
    return Error("there is no token for GitHub", "", "set GITHUB_TOKEN to one that has `contents: write`")
        .with_id(access_denied);
  }

  void check_fits(const std::string& key, std::uint64_t size) const override {
    const std::string subject = fmt::format("a GitHub release cannot hold `{}`", printable(key));
    if (size >= 2 * gib)
      throw Error(subject, fmt::format("it has {}, and an asset must be under 2 GiB", format_size(size)),
                  "build for fewer architectures, compress the device code, or publish to S3");
    if (size == 0) throw Error(subject, "it is empty");
    if (percent_encode(key, "+") != key || contains(key, "~") || key.starts_with('.') || key.ends_with('.'))
      throw Error(subject, "GitHub would rename it", "use only letters, digits and `._+-` in its name");
  }

  bool is_immutable() override {
    const std::scoped_lock lock(mutex_);
    if (!assets_) load_assets();
    return release_["immutable"].boolean() && !release_["draft"].boolean();
  }

  void make_public() override {
    const std::scoped_lock lock(mutex_);
    if (is_own_draft(release_)) release_ = publish_draft(api_, release_);
  }

  bool holds(const Object& object, std::string_view bytes) override {
    return object.size == bytes.size() && sha256_of(object) == sha256_hex(bytes);
  }

 private:
  const Asset* asset(const std::string& key) {
    if (!assets_) load_assets();
    const auto found = assets_->find(key);
    return found == assets_->end() ? nullptr : &found->second;
  }

  void load_assets() {
    std::map<std::string, Asset> assets;
    const auto add = [&](const Value& release, const std::string& key_prefix) {
      for (const Value& json : api_.list(fmt::format("/releases/{}/assets", release["id"].integer())).items) {
        const Asset found = read_asset(json, release, key_prefix);
        assets[found.object.key] = found;
      }
    };
    if (scope_ == ReleaseScope::one_release) {
      if (release_.is_null()) release_ = find_release(api_, destination_.tag);
      if (!release_.is_null()) add(release_, "");
    } else {
      for (const Value& release : list_releases(api_)) {
        const std::string& tag = release["tag_name"].text();
        const bool empty = release["assets"].is_array() && release["assets"].items().empty();
        if (!empty && (!release["draft"].boolean() || (tag == destination_.tag && !is_own_draft(release))))
          add(release, percent_encode(tag) + "/");
      }
    }
    assets_ = std::move(assets);
  }

  void discard(const Asset& doomed) const {
    const Reply reply = api_.call(api_.request("DELETE", fmt::format("/releases/assets/{}", doomed.id)));
    if (reply.status != 404)
      api_.require_success(reply, fmt::format("remove `{}`", printable(doomed.object.key)));
  }

  void upload(const std::string& key, const Content& content, Content::Reader& body,
              const WriteOptions& options) {
    const std::string subject = fmt::format("cannot upload `{}` to {}", key, destination_.to_string());
    if (assets_->size() >= most_release_assets)
      throw Error(subject, fmt::format("a release holds at most {} files", most_release_assets),
                  "publish the rest under another tag");
    HttpRequest request = api_.request("POST", "");
    const std::string& address = release_["upload_url"].text();
    if (request.url.starts_with("https:") && !address.starts_with("https:"))
      throw Error(subject, "the release's address for uploads is not encrypted");
    request.url = fmt::format("{}?name={}", address.substr(0, address.find('{')), percent_encode(key));
    request.headers["content-type"] = options.content_type;
    body.attach(request, options.progress);
    const Reply reply = GitHubApi::send(request);
    if (reply.status == 422 && contains(reply.body, "already_exists"))
      throw as_transient(Error(subject, "another upload holds that name"));
    api_.require_success(reply, fmt::format("upload `{}` to a release", key));

    const Asset made = read_asset(json_of(reply), release_, "");
    if (made.object.key != key) {
      discard(made);
      throw Error(
          subject,
          fmt::format("GitHub renamed it to `{}`, so it was removed again", printable(made.object.key)),
          "give it a name that GitHub keeps");
    }
    if (made.object.size != content.size() || !includes({"", content.sha256()}, made.object.sha256)) {
      discard(made);
      throw as_transient(Error(subject, "it was damaged on the way"));
    }
    (*assets_)[key] = made;
  }

  GitHubApi api_;
  Destination destination_;
  int tries_;
  ReleaseScope scope_;
  std::recursive_mutex mutex_;
  Value release_;
  std::optional<std::map<std::string, Asset>> assets_;
};

}  // namespace

std::unique_ptr<Store> open_release(const Destination& destination, const StoreOptions& options,
                                    ReleaseScope scope) {
  return std::make_unique<ReleaseStore>(destination, options, scope);
}

}  // namespace gpuwheel::store
