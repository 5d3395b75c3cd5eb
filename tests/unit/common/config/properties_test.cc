#include "common/config/properties.h"

#include <gmock/gmock.h>

#include "common/config/values.h"

namespace twinlog::properties {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Values = std::map<std::string, std::string>;

Values values_of(std::string_view text) { return to_map(parse(text)); }

int refused_line(std::string_view text) {
  try {
    parse(text);
  } catch (const Error& error) {
    if (!error.is(ErrorKind::syntax)) throw;
    return error.line();
  }
  return 0;
}

TEST(Properties, EqualsColonOrBlankSeparates) {
  EXPECT_EQ(
      values_of("a=1\nb : 2\nc 3\nd\ne==5\nf = x:y # kept\ng\\:h\\ i=7"),
      (Values{
          {"a", "1"}, {"b", "2"}, {"c", "3"}, {"d", ""}, {"e", "=5"}, {"f", "x:y # kept"}, {"g:h i", "7"}}));
}

TEST(Properties, EachKeyKnowsItsLineAndTheLastDuplicateWins) {
  const std::vector<Entry> entries = parse("# not continued \\\na=1,\\\n   # 2\n\n  ! note\na=3\nstray text");
  EXPECT_THAT(entries, ElementsAre(Entry{"a", "1,# 2", 2, true}, Entry{"a", "3", 6, true},
                                   Entry{"stray", "text", 7, false}));
  EXPECT_EQ(to_map(entries).at("a"), "3");
}

TEST(Properties, FilesAsPeopleSaveThemReadLikeCleanOnes) {
  const std::vector<Entry> clean = parse("#\na=x \\\n y\nb=2\n");
  for (const std::string_view saved :
       {"#\r\na=x \\\r\n y\r\nb=2\r\n", "#\ra=x \\\r y\rb=2", "\ufeff#\na=x \\\n y\nb=2",
        "# \na=x \\ \t\n y \nb=2\t\n \n", "# caf\xe9\na\u00a0=\u00a0x \\\n\u00a0y\nb=2\u00a0\\"}) {
    EXPECT_EQ(parse(saved), clean) << saved;
  }
}

TEST(Properties, EscapesBecomeUtf8) {
  EXPECT_EQ(values_of(R"(a=x\ty\\\u00e9\ud83d\ude00é\\)").at("a"), "x\ty\\é😀é\\");
}

TEST(Properties, ADroppedBackslashIsRemembered) {
  const Entry entry = parse(R"(topics=a\.b\\.c\d\:)").at(0);
  EXPECT_EQ(entry.value, R"(a.b\.cd:)");
  EXPECT_EQ(entry.lost_backslashes, ".d");
}

TEST(Properties, UnreadableTextIsRefusedWithItsLine) {
  EXPECT_EQ(refused_line("a=1\npath=C:\\users"), 2);
  EXPECT_EQ(refused_line("a=\\u00e"), 1);
  EXPECT_EQ(refused_line("\n\na=caf\xe9"), 3);
  EXPECT_EQ(refused_line(std::string_view{"\xff\xfe#\0", 4}), 1);
}

TEST(Properties, LimitsAreEnforced) {
  EXPECT_EQ(refused_line(std::string(max_key_size, 'k')), 0);
  EXPECT_EQ(refused_line(std::string(max_key_size + 1, 'k')), 1);
  std::string many;
  for (std::size_t count = 0; count <= max_entries; ++count) many += "k\n";
  EXPECT_EQ(refused_line(many), max_entries + 1);
  EXPECT_THAT([] { load("/dev/zero"); }, ThrowsMessage<Error>(HasSubstr("larger than")));
}

TEST(Properties, AnUnreadableFileIsNamedWithTheCause) {
  EXPECT_THAT([] { load("/no/such.file"); }, ThrowsMessage<Error>(HasSubstr("/no/such.file: No such file")));
  EXPECT_THAT([] { load("/"); }, ThrowsMessage<Error>(HasSubstr("Is a directory")));
}

TEST(Values, AreReadAsKafkaReadsThem) {
  EXPECT_EQ(parse_boolean(" TRUE "), true);
  EXPECT_EQ(parse_boolean("False"), false);
  EXPECT_EQ(parse_boolean("yes"), std::nullopt);
  EXPECT_EQ(parse_integer("+12 "), 12);
  EXPECT_EQ(parse_integer("-1"), -1);
  for (const std::string_view bad : {"", "+-1", "1.0", "2 days", "9223372036854775808"}) {
    EXPECT_EQ(parse_integer(bad), std::nullopt) << bad;
  }
  EXPECT_THAT(parse_list(" b, a,,b , c,"), ElementsAre("b", "a", "c"));
}

}  // namespace
}  // namespace twinlog::properties
