#include "tools/kafka_tools/admin/option_values.h"

#include <gmock/gmock.h>

#include "tools/kafka_tools/admin/client_sources.h"

namespace twinlog::mirror::admin {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(OptionValues, NumbersAreDecimalAndBounded) {
  EXPECT_EQ(parse_number("010", "--n", 0), 10);
  for (const char* text : {"", "0x10", "1.5", "-1", "99999999999999999999"})
    EXPECT_THROW(parse_number(text, "--n", 0), Error) << text;
}

TEST(OptionValues, APairsValueKeepsBlanksAndEqualsSigns) {
  EXPECT_EQ(parse_pairs({"a= ", "b=x=y", "c=1", "c="}, "--p"), (Pairs{{"a", " "}, {"b", "x=y"}, {"c", ""}}));
  EXPECT_THROW(parse_pairs({"=x"}, "--p"), Error);
}

TEST(OptionValues, BracketsHoldCommas) {
  EXPECT_EQ(parse_config_list("a=1, b=[x,y],c=,d=[p=q]r]"),
            (Pairs{{"a", "1"}, {"b", "x,y"}, {"c", ""}, {"d", "p=q]r"}}));
  for (const char* text : {"", "a", "a=x,y", "a=[x", "a=[", "=1"})
    EXPECT_THROW(parse_config_list(text), Error) << text;
}

TEST(OptionValues, AnAssignmentIsEvenAndWithoutRepeats) {
  EXPECT_EQ(parse_assignment("1:2, 2:3"),
            (Assignment{{BrokerId{1}, BrokerId{2}}, {BrokerId{2}, BrokerId{3}}}));
  for (const char* text : {"1:1", "1:2,3", "1,", "a"}) EXPECT_THROW(parse_assignment(text), Error) << text;
}

TEST(OptionValues, APeriodIsIso8601OrPlain) {
  EXPECT_EQ(parse_period("P1DT2H3M4.5S"), 26h + 3min + 4500ms);
  EXPECT_EQ(parse_period("15m"), 15min);
  for (const char* text : {"P", "PT", "P1M", "P1Y", "soon"}) EXPECT_THROW(parse_period(text), Error) << text;
}

TEST(ClientSources, TheCommandLineBeatsTheFileWhichBeatsTheMirror) {
  ClientSources sources{.path = "c.properties",
                        .file = properties::parse("client.id=file\nrequest.timeout.ms=2\nmisspelt.key=1"),
                        .typed = {{"request.timeout.ms", "3"}}};
  sources.mirrored.properties = {{"bootstrap.servers", "h:1"}, {"client.id", "mirror"}, {"acks", "0"}};
  std::vector<std::string> warnings;
  const client::SiteSettings site = read_client(sources, warnings);
  EXPECT_EQ(site.alias, "h:1");
  EXPECT_EQ(site.client_id, "file");
  EXPECT_EQ(site.request_timeout, 3ms);
  EXPECT_FALSE(site.properties.contains("acks"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("c.properties:3: warning: misspelt.key")));
}

}  // namespace
}  // namespace twinlog::mirror::admin
