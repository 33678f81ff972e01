#include "msvc/manifest.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "base/url.h"

namespace gpuwheel::msvc {
namespace {

// By id in lower case, since Microsoft's spelling varies.
using Packages = std::map<std::string, const Value*>;

Error unusable_manifest(const std::string& cause) {
  return Error("cannot use the manifest of Visual Studio", cause,
               "check the mirror if you have set one, or use the Visual Studio Installer");
}

bool is_english_or_neutral(const Value& item) {
  return includes({"", "neutral", "en-us"}, lower(item["language"].text()));
}

// Microsoft writes both `Installers\NAME` and `Installers/NAME`.
std::string payload_name(const Value& payload) {
  const std::string& path = payload["fileName"].text();
  return path.substr(path.find_last_of("/\\") + 1);
}

Payload checked_payload(const Value& entry) {
  Payload payload{payload_name(entry), entry["url"].text(), lower(entry["sha256"].text()),
                  static_cast<std::uint64_t>(std::max<std::int64_t>(entry["size"].integer(), 0))};
  const auto plain = [](char c) { return is_letter(c) || is_digit(c) || contains("-_. ", {&c, 1}); };
  if (!std::ranges::all_of(payload.name, plain) || !matches_any(lower(payload.name), "?*.vsix ?*.msi ?*.cab"))
    throw unusable_manifest(fmt::format("`{}` is not the name of a .vsix, .msi or .cab file",
                                        printable(entry["fileName"].text())));
  if (payload.sha256.size() != 64 ||
      payload.sha256.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw unusable_manifest(fmt::format("it has no SHA-256 for `{}`", payload.name));
  if (!is_web_url(payload.url))
    throw unusable_manifest(fmt::format("it has no address for `{}`", payload.name));
  return payload;
}

// The ids that are a version between `prefix` and `suffix`, by that version.
std::map<Version, std::string> versioned_ids(const Packages& packages, std::string_view prefix,
                                             std::string_view suffix) {
  std::map<Version, std::string> found;
  for (const auto& [id, package] : packages) {
    std::string_view middle = id;
    if (!consume(middle, prefix) || !consume_suffix(middle, suffix)) continue;
    if (const std::optional<Version> version = Version::parse(middle)) found[*version] = id;
  }
  return found;
}

// Such as `Microsoft.VC.14.44.17.14.`; from 14.51 on the ids leave Visual Studio's version out.
std::string toolset_prefix(const Packages& packages, const Version& series) {
  std::string prefix;
  std::vector<Version> offered;
  for (const auto& [version, id] :
       versioned_ids(packages, "microsoft.vc.", ".tools.hostx64.targetx64.base")) {
    offered.push_back(version.series());
    if (version.series() == series) prefix = fmt::format("Microsoft.VC.{}.", version.to_string());
  }
  if (offered.empty()) throw unusable_manifest("it lists no compiler for x64");
  sort_unique(offered);
  if (prefix.empty())
    throw Error::usage(fmt::format("Microsoft's manifest has no MSVC {}", series.to_string()),
                       "it has " + join_words(to_strings(offered), "and"), "name one of those");
  return prefix;
}

void select_toolset(const Packages& packages, const Version& series, const Value& facts,
                    Selection& selection) {
  const std::string prefix = toolset_prefix(packages, series);
  const Strings required = facts["packages"].strings();
  Strings parts = required;
  append(parts, facts["optional-packages"].strings());
  for (const std::string& part : parts) {
    const auto found = packages.find(lower(prefix + part));
    if (found != packages.end() && !(*found->second)["payloads"].items().empty()) {
      for (const Value& entry : (*found->second)["payloads"].items())
        selection.toolset.push_back(checked_payload(entry));
    } else if (includes(required, part)) {
      throw unusable_manifest(fmt::format("it lacks `{}{}`", prefix, part));
    }
  }
}

void select_sdk(const Packages& packages, const Value& facts, Selection& selection) {
  std::map<Version, std::string> sdks = versioned_ids(packages, "win11sdk_", "");
  sdks.merge(versioned_ids(packages, "win10sdk_", ""));
  if (sdks.empty()) throw unusable_manifest("it lists no Windows SDK");
  const Version preferred = Version::leading(facts["sdk"].text());
  selection.sdk = sdks.contains(preferred) ? preferred : sdks.rbegin()->first;
  for (const Value& entry : (*packages.at(sdks[selection.sdk]))["payloads"].items())
    selection.sdk_files[lower(payload_name(entry))] = entry;

  const Strings required = facts["installers"].strings();
  Strings titles = required;
  append(titles, facts["optional-installers"].strings());
  for (const std::string& title : titles) {
    const auto found = selection.sdk_files.find(lower(title) + "-x86_en-us.msi");
    if (found != selection.sdk_files.end())
      selection.installers.push_back(checked_payload(found->second));
    else if (includes(required, title))
      throw unusable_manifest(fmt::format("Windows SDK {} lacks `{}`", selection.sdk.to_string(), title));
  }
}

}  // namespace

Channel read_channel(const Value& channel) {
  Channel found;
  for (const Value& item : channel["channelItems"].items()) {
    if (item["type"].text() == "Manifest" && found.package_list.empty() && !item["payloads"].items().empty())
      found.package_list = item["payloads"].items().front()["url"].text();
    if (item["id"].text() != "Microsoft.VisualStudio.Product.BuildTools") continue;
    for (const Value& texts : item["localizedResources"].items())
      if (is_english_or_neutral(texts)) found.license = printable(texts["license"].text());
  }
  if (!is_web_url(found.package_list)) throw unusable_manifest("it points to no list of packages");
  if (!is_web_url(found.license)) throw unusable_manifest("it gives no address of the licence");
  return found;
}

Payload Selection::cabinet(const std::string& name) const {
  const auto found = sdk_files.find(lower(name));
  if (found == sdk_files.end())
    throw unusable_manifest(fmt::format("Windows SDK {} lacks `{}`", sdk.to_string(), printable(name)));
  return checked_payload(found->second);
}

Selection select_payloads(const Value& package_list, const Version& series, const Value& facts) {
  Packages packages;
  for (const Value& package : package_list["packages"].items())
    if (is_english_or_neutral(package)) packages.emplace(lower(package["id"].text()), &package);
  Selection selection;
  select_toolset(packages, series, facts, selection);
  select_sdk(packages, facts, selection);
  return selection;
}

}  // namespace gpuwheel::msvc
