#include "common/security/jaas.h"

#include <gmock/gmock.h>

#include "common/base/error.h"
#include "tests/unit/support/errors.h"

namespace twinlog::security {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

TEST(Jaas, ReadsEveryWayOfWritingOneLogin) {
  const LoginModule expected{"a.Module", {{"username", "ann"}, {"password", "p-1"}}};
  for (const char* text : {
           R"(a.Module required username="ann" password="p-1";)",
           R"(a.Module required username='ann' password='p-1')",
           R"(a.Module REQUIRED username = ann password=p-1 ;;)",
           R"(a.Module required username="ann"password="p\0551";)",
           "a.Module required\r\n\t// who\n username=\"ann\" /* and */\u00a0password=\"p-1\";",
       }) {
    EXPECT_THAT(parse_jaas(text), ElementsAre(expected)) << text;
  }
}

TEST(Jaas, KeepsWhatStandsInsideQuotes) {
  EXPECT_EQ(parse_jaas(R"(M required password="a;b=c //d 'e' \"f\" \\ é";)").at(0).options.at("password"),
            R"(a;b=c //d 'e' "f" \ é)");
}

TEST(Jaas, NamesAFaultWithoutQuotingTheText) {
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {R"(M required password="sesame)", "never closed"},
           {R"(M password="sesame";)", "required"},
           {R"("M required password='sesame';")", "no quotes"},
           {R"(M required password="a"sesame";)", "option 2"},
           {"M required password=\u201csesame\u201d;", "typographic"},
       }) {
    EXPECT_THAT([&text = text] { parse_jaas(text); },
                AllOf(throws(ErrorKind::malformed, cause), Not(throws(ErrorKind::malformed, "sesame"))));
  }
}

TEST(Jaas, FindsASectionOfAFile) {
  const char* file = "Client { Other required; };\nKafkaClient {\n  M required\n  useKeyTab=true;\n};\n";
  EXPECT_THAT(parse_jaas_file(file, "KafkaClient"), ElementsAre(LoginModule{"M", {{"useKeyTab", "true"}}}));
  EXPECT_THAT([&] { parse_jaas_file(file, "KafkaServer"); }, throws(ErrorKind::malformed));
  EXPECT_THAT([&] { parse_jaas_file("KafkaClient { M required;", "KafkaClient"); },
              throws(ErrorKind::malformed));
}

}  // namespace
}  // namespace twinlog::security
