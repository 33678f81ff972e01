#include "base/finding_id.h"

#include <gtest/gtest.h>

#include "base/finding.h"

namespace gpuwheel {
namespace {

TEST(FindingId, AnIdFromDataEqualsTheSameIdInTheCode) {
  EXPECT_TRUE(FindingId::from_data(std::string("disk-") + "full") == "disk-full");
  EXPECT_FALSE(FindingId::from_data("").is_known());
}

TEST(FindingId, AUsersOwnIdSurvivesARecord) {
  const Findings stored{{FindingId::from_data("mirror-down"), Severity::warning, "m", "h"}};
  EXPECT_EQ(findings_from(to_value(stored)).at(0).id.name(), "mirror-down");
}

}  // namespace
}  // namespace gpuwheel
