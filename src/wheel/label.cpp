#include "wheel/label.h"

#include "base/text.h"

namespace gpuwheel::wheel {
namespace {

// The dotted numbers after the first of `keys` that has any, and the text after them.
struct LabelField {
  Strings numbers;
  std::string_view rest;
};

LabelField find_label_field(std::string_view label, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    for (std::size_t at = 0; (at = label.find(key, at)) != std::string_view::npos; ++at) {
      std::string_view rest = label.substr(at + key.size());
      consume(rest, ".");
      if (rest.empty() || !is_digit(rest[0])) continue;
      const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789."));
      return {split(digits, "."), rest.substr(digits.size())};
    }
  }
  return {};
}

int digits_at(const std::string& text, std::size_t start, std::size_t count = 1) {
  return std::stoi(text.substr(start, count));
}

// A date or a commit may follow a version after a dot, so a part counts only when it is short.
Version short_parts(const Strings& numbers, std::initializer_list<std::size_t> widths) {
  Strings parts;
  for (const std::size_t width : widths) {
    if (parts.size() == numbers.size() || numbers[parts.size()].size() > width) break;
    parts.push_back(numbers[parts.size()]);
  }
  return Version::leading(join(parts, "."));
}

std::optional<Backend> label_backend(std::string_view label) {
  if (const Strings cuda = find_label_field(label, {"cuda", "cu"}).numbers; !cuda.empty()) {
    const std::string& first = cuda.front();
    if (first.size() == 3 || first.size() == 4)
      return Backend{Backend::Kind::cuda, {digits_at(first, 0, 2), digits_at(first, 2)}};
    if (first.size() == 2 && first[0] >= '8')
      return Backend{Backend::Kind::cuda, {digits_at(first, 0), digits_at(first, 1)}};
    return Backend{Backend::Kind::cuda, short_parts(cuda, {2, 1})};
  }
  if (const Strings rocm = find_label_field(label, {"rocm", "hip"}).numbers; !rocm.empty()) {
    const std::string& first = rocm.front();
    const std::size_t major = first[0] == '1' ? 2 : 1;
    if (first.size() <= major || first.size() > 4)
      return Backend{Backend::Kind::rocm, short_parts(rocm, {2, 2, 1})};
    return Backend{Backend::Kind::rocm, {digits_at(first, 0, major), digits_at(first, major)}};
  }
  if (contains(label, "rocm")) return Backend{Backend::Kind::rocm};
  if (contains(label, "cuda")) return Backend{Backend::Kind::cuda};
  if (contains(label, "cpu")) return Backend{};
  return std::nullopt;
}

// `211` is 2.1.1 or 2.11, and the backend decides: no torch before 2.6 had CUDA 12.6, or ROCm 6.3.
bool has_two_digit_minor(const std::string& digits, const std::optional<Backend>& backend) {
  if (digits.size() != 3) return digits.size() > 3;
  if (digits[0] == '1' || !backend || backend->version.size() < 2) return digits[1] == '1';
  return digits[1] < '3' && backend->version >= (backend->is_cuda() ? Version{12, 6} : Version{6, 3});
}

Version label_torch(const Strings& numbers, const std::optional<Backend>& backend) {
  const std::string& first = numbers.front();
  if (first.size() == 1) {
    const Version version = short_parts(numbers, {1, 2, 1});
    return version.size() < 2 ? Version{} : version;
  }
  if (first.size() > 4 || first[0] > '3') return {};
  const std::size_t width = has_two_digit_minor(first, backend) ? 2 : 1;
  const int major = digits_at(first, 0);
  const int minor = digits_at(first, 1, width);
  return first.size() > 1 + width ? Version{major, minor, digits_at(first, 1 + width)}
                                  : Version{major, minor};
}

// A year and a month. `torch25.1` would be torch 2.5 and a build number.
bool is_container_release(const Strings& numbers) {
  return numbers.size() > 1 && numbers[0].size() == 2 && numbers[0] >= "22" && numbers[1].size() == 2 &&
         numbers[1] >= "01" && numbers[1] <= "12";
}

std::optional<bool> label_abi(std::string_view label) {
  const std::string joined = replace_all(label, ".", "");
  if (contains(joined, "cxx11abifalse") || contains(joined, "cxx11abi0") || contains(joined, "cxx98") ||
      contains(joined, "precxx11"))
    return false;
  return contains(joined, "cxx11") ? std::optional(true) : std::nullopt;
}

std::string_view take_run(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

// What follows `sm`: `89`, `8.9`, `90a`, `80.86.90` or `80plus`.
void add_nvidia_archs(std::string_view rest, Archs& archs) {
  for (;;) {
    consume(rest, ".");
    std::string digits(take_run(rest, "0123456789"));
    const bool dotted = rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]) &&
                        (rest.size() == 2 || !is_digit(rest[2])) && !Arch::parse(digits);
    if (dotted && consume(rest, ".")) digits += take_run(rest, "0123456789");
    std::optional<Arch> arch = Arch::parse(digits);
    if (!arch) return;
    if (!rest.starts_with("and") && (rest.starts_with('a') || rest.starts_with('f'))) {
      arch->suffix = rest[0];
      rest.remove_prefix(1);
    }
    consume(rest, ".");
    arch->ptx = consume(rest, "ptx") || consume(rest, "plus") || consume(rest, "andhigher");
    archs.push_back(*arch);
  }
}

Archs label_archs(std::string_view label) {
  Archs archs;
  for (std::size_t at = 0; at < label.size(); ++at) {
    std::string_view rest = label.substr(at);
    if (consume(rest, "gfx") && rest.size() >= 3 && is_digit(rest[0])) {
      // From gfx10 on a target has four characters, and before it three.
      const std::string_view target = rest.substr(0, rest[0] == '1' ? 4 : 3);
      if (const auto arch = Arch::parse(fmt::format("gfx{}", target))) archs.push_back(*arch);
    }
    // Not the end of a word, such as `wasm64`.
    const bool begins_word = at == 0 || !is_letter(label[at - 1]) || (at > 1 && is_digit(label[at - 2]));
    if (begins_word && label.substr(at).starts_with("sm")) add_nvidia_archs(label.substr(at + 2), archs);
  }
  return archs;
}

}  // namespace

Label Label::parse(std::string_view local) {
  const std::string text = replace_all(replace_all(lower(local), "_", "."), "-", ".");
  Label label{.backend = label_backend(text), .cxx11abi = label_abi(text), .archs = label_archs(text)};
  for (const char* other : {"xpu", "npu", "musa", "sycl", "vulkan"})
    if (!label.backend && contains(text, other)) label.other_backend = other;
  const LabelField field = find_label_field(text, {"torch", "pyt", "pt"});
  if (field.numbers.empty()) return label;
  if (is_container_release(field.numbers)) {
    label.container = field.numbers[0] + "." + field.numbers[1];
    return label;
  }
  label.torch = label_torch(field.numbers, label.backend);
  label.torch_or_newer = field.rest.starts_with("andhigher");
  label.torch_nightly = field.rest.starts_with("dev");
  return label;
}

bool Label::fits_torch(const Version& version) const {
  return torch.empty() || version.series() == torch.series() ||
         (torch_or_newer && version.series() > torch.series());
}

std::string describe(const Backend& backend) {
  if (backend.is_cpu()) return "CPU only";
  return std::string(
      trim(fmt::format("{} {}", backend.is_cuda() ? "CUDA" : "ROCm", backend.version.to_string())));
}

}  // namespace gpuwheel::wheel
