#include "steps/output_folder.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "io/staged.h"
#include "io/text_file.h"

namespace gpuwheel::steps {
namespace {

// An output folder that holds `old.whl` from an earlier run.
struct EarlierRun {
  EarlierRun() {
    write_file(out.path() / "old.whl", "old");
    record.describe(out.path() / "old.whl");
  }

  Path made(const char* name) const {
    write_file(folder.path() / name, "new");
    return folder.path() / name;
  }

  TemporaryFolder folder;
  OutputFolder out{folder.path() / "dist"};
  Record record{.source = "first"};
};

TEST(OutputFolder, TheEarlierFileIsOutOfReachDuringABuildAndComesBackUnchanged) {
  EarlierRun run;
  run.out.set_aside(run.record);
  EXPECT_FALSE(is_file(run.out.path() / "old.whl"));
  EXPECT_TRUE(run.out.outdated_note(run.record));
  EXPECT_EQ(run.out.keep(run.record, "cell"), run.out.path() / "old.whl");
  EXPECT_EQ(list_folder(run.out.path()).size(), 1U);
}

TEST(OutputFolder, AnEarlierFileOfAnotherNameStaysOnlyIfItsSourceIsTheSame) {
  for (const bool same_source : {true, false}) {
    EarlierRun run;
    run.out.set_aside(run.record);
    run.out.deliver(run.made("new.whl"), "cell", run.record, same_source ? "first" : "second");
    EXPECT_EQ(is_file(run.out.path() / "old.whl"), same_source);
    EXPECT_EQ(run.out.outdated_note(run.record).has_value(), !same_source);
  }
}

TEST(OutputFolder, OneCellNeverTakesAwayOrReplacesAnothersFile) {
  EarlierRun run;
  run.out.keep(run.record, "first cell");
  run.out.set_aside(run.record);
  EXPECT_THROW(run.out.deliver(run.made("old.whl"), "second cell", {}, ""), Error);
  EXPECT_EQ(read_text(run.out.path() / "old.whl"), "old");
}

}  // namespace
}  // namespace gpuwheel::steps
