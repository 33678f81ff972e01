// Where a cell stands: one live line on a terminal, and plain lines elsewhere.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace gpuwheel::pipeline {

// Counts compiled files from a build's output.
class FileCounter {
 public:
  void read(std::string_view bytes);
  int done() const { return done_; }
  // Grows when a further extension starts; 0 when the build does not tell.
  int total() const { return total_; }

 private:
  void read_line(std::string_view line);

  std::string partial_;
  int done_ = 0;
  int total_ = 0;
};

class Progress {
 public:
  explicit Progress(std::string cell) : cell_(std::move(cell)) {}

  void begin(const std::string& activity);
  // The files and the time of the cell's last build, for the estimate of the time left.
  void expect(int files, Seconds time);
  // Counts files from now on, from zero.
  void count_files() { files_.emplace(); }
  // Returns the number of files.
  int stop_counting();
  // Takes a command's output; with none, it only moves the clock on.
  void read(std::string_view bytes);
  void end(std::string_view outcome) const;

 private:
  std::string describe() const;

  std::string cell_;
  std::string activity_;
  std::chrono::steady_clock::time_point started_;
  std::optional<FileCounter> files_;
  int earlier_files_ = 0;
  Seconds expected_{};
  Seconds last_line_{};
};

}  // namespace gpuwheel::pipeline
