#include <set>

#include "common/config/properties.h"
#include "mirror/config/keys.h"
#include "mirror/config/value_check.h"
#include "tests/unit/mirror/config/files.h"

namespace twinlog::mirror {
namespace {

TEST(KeyTable, NamesAreUniqueAndDefaultsAreOfTheirType) {
  std::set<std::string_view> names;
  for (const Key* key : all_keys()) {
    EXPECT_TRUE(names.insert(key->name).second) << key->name;
    if (key->fallback.empty()) continue;
    EXPECT_EQ(find_fault(key->type, std::string{key->fallback}, true), std::nullopt) << key->name;
  }
}

TEST(KeyTable, TheReferencePageEndsWithIt) {
  const std::string path = "docs/configuration.md";
  const std::string page = properties::read_file(path);
  const std::size_t marker = page.find("<!-- The rest is written from the table of keys.");
  ASSERT_NE(marker, std::string::npos);
  const std::string wanted = page.substr(0, page.find('\n', marker) + 1) + key_reference();
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the tests have one thread.
  if (std::getenv("TWINLOG_UPDATE_DOCS") != nullptr) std::ofstream{path} << wanted;
  EXPECT_TRUE(properties::read_file(path) == wanted)
      << "run this test with TWINLOG_UPDATE_DOCS=1 to rewrite " << path;
}

}  // namespace
}  // namespace twinlog::mirror
