// What earlier releases stored. The samples never change: a new format gets a new sample beside them.
#include <gtest/gtest.h>

#include "compile/cache.h"
#include "compile/events.h"
#include "engine/history.h"
#include "steps/record.h"

namespace gpuwheel::steps {
namespace {

Path stored(std::string_view name) {
  return Path(__FILE__).parent_path().parent_path().parent_path() / "data" / "stored" / name;
}

TEST(Stored, ABuildRecordOfFormat1) {
  const Record record = Record::load(stored("build-record-1.json"));
  EXPECT_EQ(record.artifact, "demo-1.0+cu130torch2.11-cp311-cp311-linux_x86_64.whl");
  EXPECT_EQ(record.status.size, 702811U);
  EXPECT_EQ(record.files, 11);
  EXPECT_EQ(record.device_code, Strings{"sm_86"});
  ASSERT_EQ(record.findings.size(), 1U);
  EXPECT_EQ(record.findings[0].id.name(), "load-not-run");
}

TEST(Stored, ACacheOfFormat1) {
  const engine::Store cache(stored("cache-1"));
  const Strings ids = cache.entries("b3864972f069baf0106ffc1f69daf65991dfa5cbd21dfa13b47eb0e281342fd0");
  ASSERT_EQ(ids.size(), 1U);
  const compile::Entry entry = compile::parse_entry(cache.entry(ids[0]).value_or(""));
  EXPECT_EQ(entry.inputs.at(1).name, "n.h");
  EXPECT_TRUE(contains(entry.err, "#warning careful"));
  EXPECT_TRUE(cache.object(entry.object).value_or("").starts_with("\177ELF"));
  EXPECT_EQ(engine::History::load(stored("cache-1"), "st/k.c").key_fields.size(), 6U);
}

}  // namespace
}  // namespace gpuwheel::steps
