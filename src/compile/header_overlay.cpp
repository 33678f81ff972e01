#include "compile/header_overlay.h"

#include "io/digest.h"
#include "io/lock.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::compile {
namespace {

std::optional<Path> find_header(const std::string& name, const Invocation& invocation) {
  for (std::size_t i = 1; i < invocation.folders.size(); ++i)
    if (Path header = Path(invocation.folders[i]) / name; is_file(header)) return header;
  return std::nullopt;
}

std::optional<std::string> corrected_header(const fixes::Fix& fix, const Invocation& invocation) {
  const std::optional<Path> header = fix.header.empty() ? std::nullopt : find_header(fix.header, invocation);
  if (!header) return std::nullopt;
  std::string text = read_file(*header);
  for (const auto& [faulty, corrected] : fix.corrections) {
    if (!contains(text, faulty)) return std::nullopt;
    text = replace_all(text, faulty, corrected);
  }
  return text;
}

// Under a lock, because replacing a copy would disturb the compiles that are reading it.
void write_header_copy(const Path& copy, const std::string& text, const Path& lock_file) {
  const auto is_whole = [&] { return is_file(copy) && read_file(copy) == text; };
  if (is_whole()) return;
  const FileLock lock(lock_file, "");
  if (!is_whole()) write_file(copy, text);
}

}  // namespace

std::string first_header_of(const fixes::Fix& fix) {
  return fmt::format("gpuwheel-{}.h", sha256_hex(fix.name).substr(0, 8));
}

fixes::Texts headers_of(const fixes::Fix& fix, const Invocation& invocation) {
  fixes::Texts headers;
  if (!fix.include.empty()) headers[first_header_of(fix)] = fmt::format("#pragma once\n{}\n", fix.include);
  for (const auto& [name, text] : fix.headers)
    if (!find_header(name, invocation)) headers[name] = text;
  if (std::optional<std::string> text = corrected_header(fix, invocation))
    headers[fix.header] = std::move(*text);
  return headers;
}

Path overlays_folder() {
  return gpuwheel_home() / "headers";
}

Path write_overlay(const fixes::Texts& headers) {
  std::string digest;
  for (const auto& [name, text] : headers) digest = sha256_hex(fmt::format("{}{}{}", digest, name, text));
  // Named by the content, so that every environment with this torch has the same path in its objects.
  Path folder = overlays_folder() / digest.substr(0, 10);
  for (const auto& [name, text] : headers)
    write_header_copy((folder / name).make_preferred(), text, folder.string() + ".lock");
  return folder;
}

}  // namespace gpuwheel::compile
