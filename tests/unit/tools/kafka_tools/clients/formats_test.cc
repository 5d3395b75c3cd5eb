#include <gmock/gmock.h>

#include "tools/kafka_tools/clients/lines.h"
#include "tools/kafka_tools/clients/measures.h"
#include "tools/kafka_tools/clients/printer.h"

namespace twinlog::mirror::pipes {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

TEST(LineSplitter, LinesAreTheSameWhereverReadsEnd) {
  const std::string text = "\ufeffa\r\n\nb\rc\n\ufeffd";
  for (std::size_t size = 1; size <= text.size(); ++size) {
    LineSplitter splitter;
    std::vector<std::string> lines;
    for (std::size_t at = 0; at < text.size(); at += size) {
      splitter.add(text.substr(at, size));
      if (at + size >= text.size()) splitter.finish();
      while (const auto line = splitter.next()) lines.emplace_back(*line);
    }
    EXPECT_THAT(lines, ElementsAre("a", "", "b\rc", "\ufeffd")) << size;
  }
}

TEST(LineSplitter, ALineOverTheLimitIsRefusedBeforeItEnds) {
  LineSplitter splitter;
  splitter.add(std::string(max_line_size, 'x'));
  EXPECT_EQ(splitter.next(), std::nullopt);
  splitter.add("x");
  EXPECT_THROW(splitter.next(), Error);
}

TEST(LineParser, IgnoredErrorsLeaveTheFieldOut) {
  FormatKeys keys{
      {{"parse.key", "true"}, {"parse.headers", "TRUE"}, {"ignore.error", "true"}, {"stray", ""}}};
  const records::Record record = LineParser{keys}.parse("bare,a:b:c\tvalue");
  EXPECT_THAT(record.headers, ElementsAre(records::Header{"bare"}, records::Header{"a", "b:c"}));
  EXPECT_EQ(record.key, std::nullopt);
  EXPECT_EQ(record.value, "value");
  EXPECT_EQ(keys.unread, (admin::Pairs{{"stray", ""}}));
}

TEST(LineParser, AmbiguousSettingsAreRefused) {
  for (const admin::Pairs& pairs : std::vector<admin::Pairs>{{{"key.separator", ""}},
                                                             {{"headers.separator", ":"}},
                                                             {{"null.marker", ","}},
                                                             {{"parse.key", "yes"}}}) {
    FormatKeys keys{pairs};
    EXPECT_THROW(LineParser{keys}, Error) << pairs.begin()->first;
  }
}

std::string printed(const records::Record& record, admin::Pairs pairs, bool for_terminal = false) {
  FormatKeys keys{std::move(pairs)};
  return Printer{keys, for_terminal}.print(record, 0, false);
}

TEST(Printer, OnlyATerminalGetsEscapes) {
  const records::Record record{.value = "\x1b[2J\t\u00e9"};
  EXPECT_EQ(printed(record, {}), "\x1b[2J\t\u00e9\n");
  EXPECT_EQ(printed(record, {}, true), "\\x1b[2J\t\u00e9\n");
}

TEST(Printer, AnEmptyKeyIsNotANullOne) {
  EXPECT_EQ(printed({.key = ""}, {{"print.key", "true"}}), "\tnull\n");
}

TEST(Printer, NumbersAreBigEndian) {
  const records::Record record{.key = "\xff\xfe", .value = std::string_view{"\x40\0\0\0\0\0\0\0", 8}};
  EXPECT_EQ(printed(record, {{"print.key", "true"},
                             {"key.deserializer", "ShortDeserializer"},
                             {"value.deserializer", "DoubleDeserializer"}}),
            "-2\t2.0\n");
}

TEST(Latencies, PercentilesCountEverySample) {
  Latencies latencies;
  EXPECT_EQ(latencies.percentile_ms(500), 0);
  for (int milliseconds = 1; milliseconds <= 1000; ++milliseconds) latencies.add(milliseconds * 1ms);
  EXPECT_EQ(latencies.percentile_ms(500), 500);
  EXPECT_EQ(latencies.percentile_ms(999), 999);
  EXPECT_DOUBLE_EQ(latencies.mean_ms(), 500.5);
  EXPECT_DOUBLE_EQ(latencies.max_ms(), 1000);
}

TEST(Tally, RatesAreInKafkasUnits) {
  const Tally tally{.records = 100, .bytes = 3 << 20};
  EXPECT_EQ(tally.rates("sent", Instant{2s}), "100 records sent, 50.0 records/sec (1.50 MB/sec)");
}

}  // namespace
}  // namespace twinlog::mirror::pipes
