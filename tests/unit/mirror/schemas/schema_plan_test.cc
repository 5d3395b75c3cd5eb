#include "mirror/schemas/schema_plan.h"

#include <gmock/gmock.h>

#include "common/base/error.h"

namespace twinlog::mirror {
namespace {

using ::testing::ElementsAre;

Catalog catalog_of(const std::vector<Schema>& schemas) {
  Catalog catalog;
  for (const Schema& schema : schemas) catalog.add(schema);
  return catalog;
}

Schema version(std::string subject, std::int64_t number, std::int32_t id, std::string text) {
  return {.place = {std::move(subject), number}, .id = SchemaId{id}, .text = std::move(text)};
}

struct Planned {
  std::vector<std::string> subjects;  // Of the writes.
  SchemaPlan plan;
};

Planned plan(const std::vector<Schema>& source, const std::vector<Schema>& target, bool translates = false) {
  const Catalog here = catalog_of(source);
  const CopiedSubjects subjects =
      choose_subjects(here, {{"t", "t"}}, [](const std::string& name) { return name != "part"; });
  Planned planned{.plan = plan_schemas({here, catalog_of(target), subjects, "spare.", translates, {}})};
  for (const SchemaWrite& write : planned.plan.writes) planned.subjects.push_back(write.schema.place.subject);
  return planned;
}

TEST(SchemaPlan, ASchemaWaitsForItsReferenceWhateverVersionThatGets) {
  Schema order = version("t-value", 1, 2, "order");
  order.references = {{"Part", {"part", 1}}};
  const std::vector source{version("part", 1, 1, "part"), order};
  EXPECT_THAT(plan(source, {}).subjects, ElementsAre("part"));
  const Planned next = plan(source, {version("part", 7, 40, "part")}, true);
  EXPECT_THAT(next.subjects, ElementsAre("t-value"));
  EXPECT_EQ(next.plan.writes.at(0).schema.references.at(0).place.version, 7);
}

TEST(SchemaPlan, APlaceholderKeepsTwoRegistriesFromIssuingOneId) {
  const Schema shared = version("t-value", 1, 7, "shared");
  const Catalog plain = catalog_of({shared});
  EXPECT_EQ(placeholder_id(plain, plain, true), SchemaId{100'007});
  EXPECT_EQ(placeholder_id(plain, plain, false), SchemaId{200'007});

  const Schema placeholder = version("twinlog.A.reserved-ids.1", 1, 100'007, "placeholder");
  const Catalog raised = catalog_of({shared, placeholder});
  EXPECT_FALSE(placeholder_id(plain, raised, true).known());
  EXPECT_FALSE(placeholder_id(raised, plain, true).known());
  const Catalog used = catalog_of({shared, placeholder, version("u-value", 1, 100'008, "own")});
  EXPECT_EQ(placeholder_id(used, plain, true), SchemaId{200'008});
  EXPECT_THROW(placeholder_id(catalog_of({version("u-value", 1, 2'147'400'000, "high")}), plain, true),
               Error);
}

TEST(SchemaPlan, AnIdIsTakenOnlyByOtherContent) {
  const std::vector source{version("t-value", 1, 1, R"({"a": 1, "b": 2})")};
  EXPECT_TRUE(plan(source, {version("t-value", 1, 1, R"({"b":2,"a":1})")}).plan.taken_ids.empty());
  const Planned taken = plan(source, {version("local", 1, 1, R"({"a": 2})")});
  EXPECT_EQ(taken.plan.taken_ids.at("t-value"), SchemaId{1});
  EXPECT_TRUE(taken.subjects.empty());
}

TEST(SchemaPlan, ASubjectWithVersionsOfTheTargetsOwnIsLeftAlone) {
  EXPECT_THAT(plan({version("t-value", 1, 5, "ours")}, {version("t-value", 1, 1, "theirs")}).subjects,
              ElementsAre("spare.t-value"));
}

TEST(SchemaTranslator, OnlyWhatASubjectCoversIsRewritten) {
  using namespace std::string_view_literals;
  KnownSchemas known;
  known.map(SchemaId{1}, {SchemaId{258}});
  known.topics["t"] = {.value_subject = TopicSchemas::Subject::copied, .ends = {Offset{10}}};
  SchemaTranslator translator = known.translator("t");
  translator.insist_on(0);
  records::Record record{.offset = Offset{3}, .key = "\0\0\0\0\1k"sv, .value = "\0\0\0\0\1v"sv};
  translator.apply(record);
  EXPECT_EQ(record.key, "\0\0\0\0\1k"sv);
  EXPECT_EQ(record.value, "\0\0\0\1\2v"sv);

  const auto failure_at = [&](std::int64_t offset) {
    records::Record unknown{.offset = Offset{offset}, .value = "\0\0\0\0\2v"sv};
    try {
      translator.apply(unknown);
    } catch (const Error& failure) {
      return failure.is(ErrorKind::retriable) ? "waits"sv : "stalls"sv;
    }
    return "passes"sv;
  };
  EXPECT_EQ(failure_at(9), "stalls");
  EXPECT_EQ(failure_at(10), "waits");
}

TEST(SchemaTranslator, ANumberThatLooksLikeARecordNamedSchemaIsNeverRewritten) {
  using namespace std::string_view_literals;
  constexpr std::string_view number = "\0\0\0\0\1abc"sv;
  KnownSchemas known;
  known.map(SchemaId{1}, {SchemaId{2}, true});
  const auto copied = [&](TopicSchemas::Subject subject) {
    known.topics["t"] = {.value_subject = subject, .ends = {Offset{10}}};
    SchemaTranslator translator = known.translator("t");
    translator.insist_on(0);
    records::Record record{.offset = Offset{3}, .value = number};
    translator.apply(record);
    return std::string{*record.value};
  };
  EXPECT_THROW(copied(TopicSchemas::Subject::none), Error);
  EXPECT_EQ(copied(TopicSchemas::Subject::excluded), number);
  EXPECT_EQ(copied(TopicSchemas::Subject::copied), "\0\0\0\0\2abc"sv);
}

}  // namespace
}  // namespace twinlog::mirror
