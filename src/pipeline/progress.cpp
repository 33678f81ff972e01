#include "pipeline/progress.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "io/report.h"

namespace gpuwheel::pipeline {
namespace {

bool is_compile(std::string_view line) {
  if (contains(line, "Building ") && contains(line, " object ")) return true;  // CMake's wording
  return contains(line, " -c ") || contains(line, " /c ");
}

}  // namespace

void FileCounter::read(std::string_view bytes) {
  for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
       bytes.remove_prefix(end + 1)) {
    read_line(partial_.append(bytes.substr(0, end)));
    partial_.clear();
  }
  if (partial_.size() < mib) partial_ += bytes;
}

void FileCounter::read_line(std::string_view line) {
  // ninja prints `[3/8] command` when a command ends, and setuptools the bare command when it starts.
  if (consume(line, "[")) {
    const Strings numbers = split(line.substr(0, std::min<std::size_t>(line.find(']'), 20)), "/");
    if (numbers.size() != 2 || !all_digits(numbers[0]) || !all_digits(numbers[1])) return;
    if (is_compile(line)) ++done_;
    const std::int64_t left = parse_integer(numbers[1]).value_or(0) - parse_integer(numbers[0]).value_or(0);
    total_ = done_ + static_cast<int>(std::clamp<std::int64_t>(left, 0, 1'000'000));
  } else if (total_ == 0 && is_compile(line) &&
             (contains(line, ".o ") || contains(line, ".obj") || line.ends_with(".o"))) {
    ++done_;
  }
}

void Progress::begin(const std::string& activity) {
  activity_ = activity;
  started_ = std::chrono::steady_clock::now();
  last_line_ = {};
  if (report::is_live())
    report::status(describe());
  else
    report::step(fmt::format("{}: {}", cell_, activity));
}

void Progress::expect(int files, Seconds time) {
  earlier_files_ = files;
  expected_ = time;
}

int Progress::stop_counting() {
  return std::exchange(files_, std::nullopt).value_or(FileCounter()).done();
}

void Progress::read(std::string_view bytes) {
  const Seconds elapsed = std::chrono::steady_clock::now() - started_;
  const int before = files_ ? files_->done() : 0;
  if (files_) files_->read(bytes);
  const bool advanced = files_ && files_->done() > before;
  if (const int total = advanced ? std::max(files_->total(), earlier_files_) : 0; total > 0)
    expected_ = elapsed * total / files_->done();
  report::status(describe());
  // CI systems end a job that stays silent for long.
  if (!report::is_live() && elapsed - last_line_ > Seconds(advanced ? 10 : 120)) {
    last_line_ = elapsed;
    report::step(describe());
  }
}

std::string Progress::describe() const {
  const Seconds elapsed = std::chrono::steady_clock::now() - started_;
  std::string text = fmt::format("{}: {}", cell_, activity_);
  if (files_) {
    const int total = std::max(files_->total(), earlier_files_);
    text += total >= std::max(files_->done(), 1) ? fmt::format(", {}/{} files", files_->done(), total)
                                                 : ", " + counted(files_->done(), "file");
    if (expected_ > elapsed + Seconds(1))
      return fmt::format("{}, about {} left", text, format_duration(expected_ - elapsed));
  }
  return fmt::format("{}, {}", text, format_duration(elapsed));
}

void Progress::end(std::string_view outcome) const {
  report::status("");
  report::step(fmt::format("{}: {}", cell_, outcome));
}

}  // namespace gpuwheel::pipeline
