#include "pick/pick.h"

#include <algorithm>

#include "base/error.h"
#include "base/url.h"
#include "inspect/reach.h"
#include "io/knowledge.h"
#include "io/report.h"
#include "io/web.h"
#include "pick/catalogue.h"
#include "pick/listing.h"
#include "pick/offers.h"
#include "wheel/dist_info.h"
#include "wheel/metadata.h"
#include "wheel/requirement.h"

namespace gpuwheel::pick {
namespace {

// Which questions about a wheel its label, its metadata or its binaries answer.
struct Known {
  bool torch = false;
  bool backend = false;
  bool gpus = false;
};

bool is_local(const IndexFile& file) {
  return !is_web_url(file.url) && is_file(file.url);
}

// Empty where the METADATA cannot be had without the whole download.
std::string metadata_of(const IndexFile& file) {
  if (is_local(file)) {
    ZipReader zip(file.url);
    return wheel::read_dist_info(zip, "METADATA");
  }
  if (!file.has_metadata || !is_web_url(file.url)) return {};
  const std::size_t query = std::min(file.url.find('?'), file.url.size());
  const Page page = fetch_page(std::string(file.url).insert(query, ".metadata"), {}, 16 * mib);
  return page.response.ok() ? page.body : "";
}

// An installer would refuse the wheel, or replace torch to suit it.
std::string metadata_misfit(const wheel::Metadata& metadata, const Wanted& wanted, Known& known) {
  if (const std::string python = metadata.value("Requires-Python");
      !wheel::admits_python(python, wanted.python.series))
    return fmt::format("it requires Python {}, not {}", printable(python), wanted.python.to_string());
  // A nightly torch counts as the release that it leads to, and torch's local part is its backend.
  const auto torch = wheel::PackageVersion::parse(
      fmt::format("{}+{}", Version::leading(wanted.torch).to_string(), wanted.backend.to_string()));
  const auto exact_torch = wheel::PackageVersion::parse(wanted.torch + "+" + wanted.backend.to_string());
  const wheel::MarkerVariables variables = wheel::marker_variables(wanted.python, 0, wanted.platform);
  for (const std::string& text : wheel::requirements_of(metadata)) {
    const auto required = wheel::Requirement::parse(text);
    if (!torch || !required || required->project != "torch" ||
        (!required->marker.empty() && wheel::evaluate_marker(required->marker, variables) != true))
      continue;
    if (wheel::satisfies(*torch, required->specifiers) == false &&
        wheel::satisfies(exact_torch.value_or(*torch), required->specifiers) == false)
      return fmt::format("it requires torch{}, not {}", printable(required->specifiers), wanted.torch);
    known.torch = known.torch || contains(required->specifiers, "==");
  }
  return {};
}

// Only a wheel on this machine can show its binaries without a download.
std::string content_mismatch(const Path& wheel, const Wanted& wanted, Known& known) {
  const inspect::Modules modules = inspect::read_modules(wheel);
  known.gpus = true;
  for (const Arch& gpu : wanted.gpus)
    if (inspect::reach_of(modules, gpu).overall() == Cover::none)
      return "it holds no code for the GPU " + gpu.to_string();
  std::string misfit;
  for (const inspect::Module& module : modules) {
    const std::optional<Backend>& runtime = module.needs.runtime;
    if (!runtime || module.needs.torch == inspect::TorchUse::none) continue;
    known.backend = true;
    if (runtime->kind == wanted.backend.kind &&
        (!runtime->is_cuda() || runtime->version.major() == wanted.backend.version.major()))
      return {};
    misfit = fmt::format("its binaries are for {}, not {}", wheel::describe(*runtime),
                         wheel::describe(wanted.backend));
  }
  known.backend = known.backend || inspect::codes_of(modules).empty();
  return misfit;
}

std::string examine_wheel(const IndexFile& file, const wheel::Label& label, const Wanted& wanted,
                          Known& known) {
  known = {.torch = label.names_torch(),
           .backend = label.backend.has_value(),
           .gpus = wanted.gpus.empty() || !label.archs.empty() || !file.device_code.empty()};
  try {
    std::string misfit = metadata_misfit(wheel::Metadata(metadata_of(file)), wanted, known);
    const bool needs_content = is_local(file) && (!wanted.gpus.empty() || !label.backend);
    return misfit.empty() && needs_content ? content_mismatch(file.url, wanted, known) : misfit;
  } catch (const Error& error) {
    // A lost network says nothing about the wheel, and must not make another wheel the choice.
    if (error.exit_status() != 2) throw;
    return error.hint().empty() ? error.message() : fmt::format("{}; {}", error.message(), error.hint());
  }
}

Findings warnings_of(const Known& known) {
  Findings warnings;
  const auto warn = [&](FindingId id, const char* message) {
    warnings.push_back(
        {id, Severity::warning, message,
         "--install checks the wheel before it installs it, as `gpuwheel verify --against` does"});
  };
  if (!known.torch)
    warn("torch-unknown", "the wheel's torch is unknown: its name does not say which it is for");
  if (!known.backend)
    warn("cuda-unknown", "the wheel's CUDA or ROCm is unknown: its name does not say which it is for");
  if (!known.gpus)
    warn("gpu-unknown", "the wheel's GPUs are unknown: neither its name nor its index lists them");
  return warnings;
}

// Those of the makers, and of the publishers that the user has agreed to.
std::vector<IndexFile> list_catalogue(const Wanted& wanted) {
  std::vector<Question> questions;
  Strings skipped;
  for (const Place& place : catalogue().places_of(wanted)) {
    if (is_trusted(place))
      questions.push_back({place.location, wanted.project});
    else
      skipped.push_back(place.publisher->name);
  }
  sort_unique(skipped);
  if (questions.empty() && skipped.empty())
    throw Error::usage(fmt::format("the catalogue knows no wheels of {}", wanted.project), "",
                       "say where to look with --from");
  if (!skipped.empty())
    report::note(fmt::format("third parties publish {} too; to look there, add --from {}", wanted.project,
                             join_words(skipped, "or")));
  return Offers().ask(questions);
}

std::vector<IndexFile> list_named(const std::string& name, const Wanted& wanted) {
  if (catalogue().find_publisher(name) == nullptr) return list_wheels(name, wanted.project);
  std::vector<IndexFile> files;
  for (const Place& place : catalogue().places_of(wanted))
    if (place.publisher != nullptr && place.publisher->name == name)
      append(files, list_wheels(place.location, wanted.project));
  return files;
}

}  // namespace

std::string metadata_mismatch(const wheel::Metadata& metadata, const Wanted& wanted) {
  Known known;
  return metadata_misfit(metadata, wanted, known);
}

Choice pick_wheel(const Strings& places, const Wanted& wanted) {
  std::vector<IndexFile> files = places.empty() ? list_catalogue(wanted) : std::vector<IndexFile>{};
  for (const std::string& place : places)
    std::ranges::move(list_named(place, wanted), std::back_inserter(files));
  // The last wheel to be examined is the chosen one.
  Known known;
  Choice choice =
      choose(files, wanted, compatibility(), [&](const IndexFile& file, const wheel::Label& label) {
        return examine_wheel(file, label, wanted, known);
      });
  if (choice.chosen) choice.unknowns = warnings_of(known);
  return choice;
}

}  // namespace gpuwheel::pick
