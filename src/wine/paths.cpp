#include "wine/paths.h"

#include "io/home.h"

namespace gpuwheel::wine {
namespace {

Path drive_c() {
  return home_under_wine().parent_path().lexically_normal();
}

bool starts_with_drive(std::string_view text) {
  return text.starts_with("C:\\") || text.starts_with("Z:\\");
}

}  // namespace

Path prefix_folder() {
  return drive_c().parent_path();
}

std::string windows_path(const Path& path) {
  if (path.empty()) return {};
  const std::string whole = std::filesystem::absolute(path).lexically_normal().string();
  std::string_view rest = whole;
  const char* drive = consume(rest, drive_c().string() + "/") ? "C:\\" : "Z:";
  return drive + replace_all(rest, "/", "\\");
}

Path linux_path(std::string_view path) {
  if (!starts_with_drive(path)) return path;
  return (path[0] == 'C' ? drive_c().string() : "") + replace_all(path.substr(2), "\\", "/");
}

std::string windows_place(const std::string& place) {
  return status_of(place).kind == FileStatus::Kind::missing ? place : windows_path(place);
}

std::string with_linux_paths(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (!starts_with_drive(text) || (!result.empty() && is_letter(result.back()))) {
      result += text.front();
      text.remove_prefix(1);
      continue;
    }
    // Only a quoted path is known to go on after a space.
    const std::string_view path =
        text.substr(0, text.find_first_of(result.ends_with('`') ? "`\n" : " `'\";\r\n"));
    result += linux_path(path).string();
    text.remove_prefix(path.size());
  }
  return result;
}

}  // namespace gpuwheel::wine
