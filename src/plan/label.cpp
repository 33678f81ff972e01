#include "plan/label.h"

#include "io/knowledge.h"
#include "plan/reader.h"
#include "wheel/label.h"
#include "wheel/package_version.h"

namespace gpuwheel::plan {
namespace {

// A field without a value, such as `{cuda_major}` of a CPU cell, is known but cannot be used.
using Fields = std::map<std::string, std::optional<std::string>, std::less<>>;

std::string without_dots(const Version& version) {
  return replace_all(version.to_string(), ".", "");
}

Fields cell_fields(const Cell& cell) {
  Fields fields{{"os", cell.target.system()}, {"backend", cell.backend.to_string()}};
  for (const std::string kind : {"cuda", "rocm"}) {
    const bool applies = kind == "cuda" ? cell.backend.is_cuda() : cell.backend.is_rocm();
    const auto field = [&](const std::string& text) { return applies ? std::optional(text) : std::nullopt; };
    fields[kind] = field(cell.backend.version.to_string());
    fields[kind + "_major"] = field(std::to_string(cell.backend.version.major()));
    fields[kind + "_digits"] = field(without_dots(cell.backend.version.series()));
  }
  if (cell.is_library()) {
    fields.insert({{"config", cell.config()}, {"config_lower", lower(cell.config())}});
    return fields;
  }
  const Version torch = cell.torch().release();
  fields.insert({{"torch", cell.torch().to_string()},
                 {"torch_minor", torch.series().to_string()},
                 {"torch_digits", without_dots(torch)},
                 {"torch_minor_digits", without_dots(torch.series())}});
  return fields;
}

Fields arch_fields(const Archs& archs) {
  Strings digits;
  Strings cmake;
  Strings gencode;
  for (const Arch& arch : archs) {
    const std::string code = arch.is_amd() ? arch.gfx : arch.code_name().substr(3);
    digits.push_back(code);
    cmake.push_back(arch.is_amd() || arch.ptx ? code : code + "-real");
    gencode.push_back(arch.is_amd() ? "--offload-arch=" + code
                                    : fmt::format("-gencode=arch=compute_{0},code=sm_{0}", code));
    if (arch.ptx) gencode.push_back(fmt::format("-gencode=arch=compute_{0},code=compute_{0}", code));
  }
  return {{"archs", join(to_strings(archs), ";")},
          {"archs_space", join(to_strings(archs), " ")},
          {"archs_comma", join(to_strings(archs), ",")},
          {"archs_digits", join(digits, ";")},
          {"archs_cmake", join(cmake, ";")},
          {"gencode", join(gencode, " ")}};
}

std::string field_value(const Fields& fields, std::string_view name, const Cell& cell) {
  const auto field = fields.find(name);
  if (field == fields.end()) {
    Strings names;
    for (const auto& known : fields) names.push_back("{" + known.first + "}");
    const std::string typed = fmt::format("{{{}}}", printable(name));
    throw Error::usage(fmt::format("unknown field `{}`", typed), "", did_you_mean(nearest(typed, names)));
  }
  if (!field->second)
    throw Error::usage(
        fmt::format("`{{{}}}` has no value for the backend {}", name, cell.backend.to_string()), "",
        "use `{backend}`, or give those cells a template of their own in an [[override]]");
  return *field->second;
}

std::string as_local_version(const std::string& label, std::string_view pattern) {
  if (label.empty()) return {};
  if (const std::optional<std::string> local = wheel::spell_local(label); local && local->size() <= 128)
    return *local;
  throw Error::usage(fmt::format("the label `{}` cannot be part of a version", printable(pattern)), "",
                     "use up to 128 letters and digits, with single dots between them");
}

// Lets a template use the fields of either vendor.
std::string with_any_backend(std::string_view pattern) {
  return replace_all(replace_all(replace_all(pattern, "{rocm}", "{cuda}"), "{rocm_major}", "{cuda}"),
                     "{rocm_digits}", "{cuda}");
}

Cell sample_cell(const std::string& config) {
  Cell cell{.backend = {Backend::Kind::cuda, {13, 0}}, .kind = WheelCell{.torch = TorchVersion("2.11.0")}};
  if (!config.empty()) cell.kind = LibraryCell{config};
  return cell;
}

}  // namespace

std::string expand_label(std::string_view pattern, const Cell& cell, const LabelFacts& facts) {
  consume(pattern, "+");
  Fields fields = cell_fields(cell);
  fields.insert({{"cxx11abi", ""}, {"commit", ""}, {"date", facts.date}});
  const std::string label = expand_template(pattern, [&](std::string_view name) -> std::string {
    if (name == "cxx11abi") return facts.cxx11abi() ? "TRUE" : "FALSE";
    return name == "commit" ? facts.commit() : field_value(fields, name, cell);
  });
  return as_local_version(label, pattern);
}

std::string preview_label(std::string_view pattern, const Cell& cell, const std::string& commit) {
  const auto cxx11abi = [&] {
    return compatibility().official_cxx11abi(cell.torch().release(), cell.backend, cell.target.os);
  };
  const auto short_commit = [&] { return commit.empty() ? "COMMIT" : commit.substr(0, 7); };
  return expand_label(pattern, cell, {cxx11abi, short_commit, "DATE"});
}

// The label comes last, because a number after `torch2.11` would read as torch's patch release.
std::string after_own_local(std::string_view own, const std::string& label) {
  const wheel::Label labelled = wheel::Label::parse(label);
  Strings parts;
  bool in_claim = false;
  for (const std::string& part : split(own, "._-")) {
    // The rest of a dotted version, as in `rocm6.2` or `torch2.6cxx11abiTRUE`, and not a commit or a date.
    const bool continues =
        in_claim && is_digit(part[0]) &&
        (part.size() <= 2 || lower(part).find_first_not_of("0123456789abcdef") != std::string::npos);
    const wheel::Label claim = wheel::Label::parse(part + ".0");
    const bool names_backend = claim.backend && (!claim.backend->version.empty() || lower(part) == "cpu");
    in_claim =
        continues || (labelled.backend && names_backend) ||
        (labelled.names_torch() && claim.names_torch() && matches_any(lower(part), "*torch* pt* pyt*"));
    if (!in_claim) parts.push_back(part);
  }
  const std::string kept = join(parts, ".");
  if (kept.empty() || contains("." + lower(label) + ".", "." + lower(kept) + ".")) return label;
  return label.empty() ? kept : kept + "." + label;
}

std::string expand_fields(std::string_view pattern, const Cell& cell, const Library& library) {
  Fields fields = cell_fields(cell);
  fields.merge(arch_fields(cell.archs));
  if (cell.is_library()) fields.insert({{"name", library.name}, {"version", library.version}});
  return expand_template(pattern, [&](std::string_view name) { return field_value(fields, name, cell); });
}

void check_label(std::string_view pattern) {
  preview_label(with_any_backend(pattern), sample_cell(""));
}

void check_library_template(std::string_view pattern) {
  expand_fields(with_any_backend(pattern), sample_cell("Release"));
}

void check_archive_template(std::string_view pattern) {
  check_file_name(
      expand_fields(with_any_backend(pattern), sample_cell("Release"), {.name = "a", .version = "1"}));
  if (!pattern.ends_with(".7z") && !pattern.ends_with(".zip") && !pattern.ends_with(".tar.zst"))
    throw Error::usage(fmt::format("`{}` names no kind of archive that gpuwheel writes", pattern), "",
                       "end it in .7z, .zip or .tar.zst");
}

void check_file_name(std::string_view name) {
  if (name.empty() || name.size() > 200 || name.starts_with('.') || printable(name) != name ||
      name.find_first_of(R"(/\:*?"<>|)") != std::string_view::npos)
    throw Error::usage(fmt::format("`{}` cannot be a file's name", printable(name)), "",
                       R"(use up to 200 characters, without a leading dot and without / \ : * ? " < > |)");
}

}  // namespace gpuwheel::plan
