// libFuzzer targets for the readers of strangers' files. FUZZ_TARGET chooses one, so that they share a build.
// A reader may refuse its input with an Error. Anything else that stops it is a fault.
#include <cstdlib>
#include <functional>
#include <map>

#include "base/error.h"
#include "binary/cubin.h"
#include "binary/demangle.h"
#include "inspect/reach.h"
#include "io/simple_index.h"
#include "io/zip_reader.h"
#include "wheel/label.h"
#include "wheel/metadata.h"
#include "wheel/package_version.h"
#include "wheel/record.h"
#include "wheel/requirement.h"
#include "wheel/tags.h"

namespace gpuwheel {
namespace {

void must(bool holds) {
  if (!holds) std::abort();
}

void fuzz_zip(std::string_view input) {
  ZipReader zip(std::make_unique<MemorySource>(input));
  zip.check_expansion();
  for (const ZipEntry& entry : zip.entries()) {
    must(!climbs_out(entry.name) && zip.find(entry.name) != nullptr);
    std::string whole;
    ZipMember member(zip, entry, [&](std::string_view bytes) { whole += bytes; });
    const std::string end = member.read_up_to(entry.size / 2, 100);
    member.finish();
    must(whole.size() == entry.size && whole.substr(entry.size / 2, 100) == end);
  }
}

template <binary::Format... formats>
void fuzz_binary(std::string_view input) {
  MemorySource source(input);
  const std::string name = input.starts_with("KPAK") ? "a.kpack" : "a.obj";
  const auto format = binary::recognise(source, name);
  if (((format != formats) && ...)) return;
  const inspect::Modules modules{*inspect::read_module(source, name, {binary::Depth::kernels, true})};
  for (const Arch& gpu : {Arch{.sm = 90}, Arch{.gfx = "gfx90a"}}) inspect::reach_of(modules, gpu).overall();
}

// A bare cubin goes straight to its reader, since few changes to a compressed one still unpack.
void fuzz_device_code(std::string_view input) {
  if (input.starts_with("\177ELF")) {
    binary::read_kernels(input, input.size() % 2 == 0 ? 60 : 90);
    binary::toolkit_of_cubin(input);
  }
  fuzz_binary<binary::Format::fatbin, binary::Format::kpack>(input);
}

void fuzz_symbol(std::string_view input) {
  must(printable(binary::demangle(input)) == binary::demangle(input));
  inspect::is_torch_symbol(input);
  inspect::runtime_of_library(input);
}

void fuzz_wheel_text(std::string_view input) {
  wheel::Label::parse(input);
  Platform::parse(input);
  if (const auto version = wheel::PackageVersion::parse(input))
    must(wheel::PackageVersion::parse(version->to_string()) == version);
  if (const auto requirement = wheel::Requirement::parse(input))
    wheel::marker_excludes(requirement->marker, {{3, 12}}, {});
  if (const auto name = wheel::WheelName::parse(input)) {
    must(name->to_string() == input);
    fits_python(*name, {{3, 12}});
  }
  wheel::Metadata metadata(input);
  wheel::satisfies({.release = {2, 9}}, wheel::torch_specifiers(metadata));
  metadata.set("Version", "1");
  must(metadata.values("version") == Strings{"1"});
  wheel::read_record(input, [](const wheel::RecordRow& row) {
    wheel::read_record("\n" + row.to_string(), [&](const wheel::RecordRow& again) { must(again == row); });
  });
}

void fuzz_text(std::string_view input) {
  fuzz_symbol(input);
  // JSON is left to its library.
  if (!trim(input).starts_with('{')) parse_index_page(input, "https://index.invalid/simple/a/");
  fuzz_wheel_text(input);
}

}  // namespace
}  // namespace gpuwheel

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace gpuwheel;
  static const std::map<std::string, void (*)(std::string_view)> targets = {
      {"zip", fuzz_zip},
      {"elf-ar", fuzz_binary<binary::Format::elf, binary::Format::ar>},
      {"pe-coff", fuzz_binary<binary::Format::pe, binary::Format::coff>},
      {"device-code", fuzz_device_code},
      {"text", fuzz_text}};
  static const auto target = targets.at(std::getenv("FUZZ_TARGET"));  // NOLINT(concurrency-mt-unsafe)
  try {
    target({data, size});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
