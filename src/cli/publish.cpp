#include "publish/publish.h"

#include "cli/commands.h"
#include "io/report.h"

namespace gpuwheel::cli {
namespace {

void check_publish_mode(const Arguments& arguments) {
  Strings modes;
  for (const char* name : {"--from-env", "--yank", "--unyank", "--reindex", "--list"})
    if (arguments.has(name)) modes.emplace_back(name);
  if (modes.size() > 1) throw Error::usage(fmt::format("{} do not go together", join_words(modes, "and")));
  const bool takes_files = modes.empty() || modes[0].ends_with("yank");
  if (takes_files && !arguments.has("FILE"))
    throw Error::usage("no file is named", "", "for example: gpuwheel publish dist --to s3://bucket/whl");
  if (!takes_files && arguments.has("FILE")) throw Error::usage(fmt::format("{} takes no files", modes[0]));
  if (arguments.has("--from-env") && (arguments.has("--to") || arguments.has("--upload")))
    throw Error::usage("--from-env takes neither --to nor --upload", "",
                       "set UPLOAD_BUCKET and DRY_RUN=disabled");
  if (!arguments.has("--from-env") && !arguments.has("--to"))
    throw Error::usage("there is no destination", "",
                       "pass --to with a folder, s3://bucket/prefix or github:owner/repo@tag");
}

publish::Request read_publish_request(const Arguments& arguments) {
  publish::Request request =
      arguments.has("--from-env")
          ? publish::request_from_variables(Variables::inherited())
          : publish::Request{.destination = store::Destination::parse(arguments.text("--to")),
                             .upload = arguments.has("--upload"),
                             .index = !arguments.has("--no-index")};
  request.store = {.role = arguments.text("--role"), .public_read = arguments.has("--public-read")};
  request.overwrite = arguments.has("--overwrite");
  request.pages = arguments.text("--pages");
  request.require_device_code = !arguments.has("--allow-no-device-code");
  request.check_archives = !arguments.has("--no-archive-check");
  request.built_from = split(arguments.text("--built-from"), ",");
  if (arguments.has("--warn-of-conflicts")) {
    if (request.upload) throw Error::usage("--warn-of-conflicts is for a dry run");
    request.conflict_severity = Severity::warning;
  }
  const bool github = request.destination.kind == store::Destination::Kind::github;
  if (!request.pages.empty() && !(github && request.index))
    throw Error::usage("--pages is for the index of GitHub releases", "other destinations hold their own");
  if (arguments.has("--reindex") && (!request.index || (github && request.pages.empty())))
    throw Error::usage("--reindex needs an index", "", "leave out --no-index, and for GitHub pass --pages");
  return request;
}

Outcome list_published(const publish::Request& request, bool as_json) {
  Outcome outcome;
  Value files = Value::array();
  for (const auto& [object, built_from] : publish::published_files(request, as_json)) {
    const std::string key = request.destination.prefix + object.key;
    files.push(Value::table({{"file", store::last_part(object.key)},
                             {"key", key},
                             {"size", object.size},
                             {"built_from", built_from}}));
    outcome.text += printable(key) + "\n";
  }
  if (outcome.text.empty())
    report::note(fmt::format("nothing is published at {}", request.destination.to_string()));
  outcome.json = Value::table({{"dry_run", true}, {"files", Value::array()}, {"published", files}});
  return outcome;
}

Outcome run_publish(const Arguments& arguments) {
  check_publish_mode(arguments);
  publish::Request request = read_publish_request(arguments);
  if (arguments.has("--list")) return list_published(request, arguments.has("--json"));
  const Strings names = arguments.list("FILE");
  publish::Result result;
  if (arguments.has("--yank")) {
    result = publish::set_yanked(request, names, arguments.text("--yank"));
  } else if (arguments.has("--unyank")) {
    result = publish::set_yanked(request, names, std::nullopt);
  } else {
    if (!names.empty()) request.files = publish::find_files(names);
    result = publish::publish_files(request);
  }
  for (const Finding& finding : result.findings) report::finding(finding);
  std::string text = publish::to_text(result);
  if (result.dry_run && !result.failed())
    text +=
        fmt::format("To do so, {}.\n", arguments.has("--from-env") ? "set DRY_RUN=disabled" : "add --upload");
  return {result.failed() ? 1 : 0, text, publish::to_value(result)};
}

}  // namespace

CommandSpec publish_command() {
  return {
      .name = "publish",
      .summary = "Upload wheels and archives, and keep an index that pip and uv can use",
      .example =
          "gpuwheel publish dist --to s3://my-bucket/whl\n"
          "gpuwheel publish dist --to github:me/saxpy@v1.0 --pages site --upload\n"
          "gpuwheel publish \"saxpy-1.0+*\" --to s3://my-bucket/whl --yank \"wrong results\" --upload",
      .options = {{.name = "FILE",
                   .help = "A file, a pattern, or a folder with wheels and libraries at its top",
                   .repeats = true},
                  {"--to", "DESTINATION", "A folder, s3://bucket/prefix or github:owner/repo@tag"},
                  {"--upload", "", "Do it; without this, only list what would change"},
                  {"--from-env", "",
                   "Read DRY_RUN, PKG_DIR, PKG_INCLUDE, UPLOAD_BUCKET and UPLOAD_SUBFOLDER"},
                  {"--overwrite", "", "Replace a published file that has other bytes"},
                  {"--public-read", "", "S3: give each object the ACL public-read"},
                  {"--role", "ARN", "S3: assume this role with GitHub's OIDC token"},
                  {"--pages", "DIR", "GitHub: write the index of all releases into this folder"},
                  {"--no-index", "", "Put wheels at the top of the destination, and write no pages"},
                  {"--allow-no-device-code", "", "The package compiles its kernels at run time"},
                  {"--no-archive-check", "", "Publish the named archives without looking into them"},
                  {"--built-from", "DIGESTS", "Record the sources of the files, as `ci jobs` gives them"},
                  {"--warn-of-conflicts", "", "In a dry run, a file's conflict is only a warning"},
                  {"--yank", "REASON", "Make installers pass over the published wheels that FILE matches"},
                  {"--unyank", "", "Undo --yank"},
                  {"--reindex", "", "Only bring the index up to date"},
                  {"--list", "", "Only list what is published"}},
      .failure_json =
          Value::table({{"dry_run", Value()}, {"files", Value::array()}, {"findings", Value::array()}}),
      .run = run_publish};
}

}  // namespace gpuwheel::cli
