#include "common/security/jaas.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/config/values.h"

namespace twinlog::security {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  bool done() {
    skip_blanks();
    return rest_.empty();
  }

  bool accept(char mark) {
    if (done() || rest_.front() != mark) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // Empty if something else comes next.
  std::string word(std::string_view ends = "=;{}\"'") {
    skip_blanks();
    std::size_t size = 0;
    while (size < rest_.size() && ends.find(rest_[size]) == std::string_view::npos && !blank_at(size)) ++size;
    std::string taken{rest_.substr(0, size)};
    rest_.remove_prefix(size);
    return taken;
  }

  LoginModule module() {
    LoginModule module{.name = word()};
    if (module.name.empty())
      throw Error(ErrorKind::malformed,
                  "it must begin with the login module's class, with no quotes around it");
    const std::string flag = properties::lower_case(word());
    if (flag != "required" && flag != "requisite" && flag != "sufficient" && flag != "optional") {
      throw Error(ErrorKind::malformed, "the word `required` must follow the login module's class");
    }
    while (!done() && !accept(';')) {
      const std::string name = word();
      if (name.empty() || !accept('=')) {
        throw Error(
            ErrorKind::malformed,
            "option {} is not of the form name=\"value\"; in a properties file, write a quote inside a value "
            "as "
            "\\\\\" and end each continued line with a backslash",
            module.options.size() + 1);
      }
      module.options[name] = value();
    }
    return module;
  }

 private:
  [[nodiscard]] bool blank_at(std::size_t position) const {
    return rest_[position] == '\n' || rest_[position] == '\r' ||
           properties::starts_with_blank(rest_.substr(position));
  }

  void skip_past(std::string_view end) {
    const std::size_t found = rest_.find(end, 2);
    rest_.remove_prefix(found == std::string_view::npos ? rest_.size() : found + end.size());
  }

  void skip_blanks() {
    while (!rest_.empty()) {
      if (rest_.starts_with("//")) {
        skip_past("\n");
      } else if (rest_.starts_with("/*")) {
        skip_past("*/");
      } else if (blank_at(0)) {
        rest_.remove_prefix(1);
        while (!rest_.empty() && (rest_.front() & 0xc0) == 0x80)
          rest_.remove_prefix(1);  // The rest of its UTF-8.
      } else {
        return;
      }
    }
  }

  std::string value() {
    if (accept('"')) return quoted('"');
    if (accept('\'')) return quoted('\'');
    if (rest_.starts_with("\u201c") || rest_.starts_with("\u201d") || rest_.starts_with("\u2018")) {
      throw Error(ErrorKind::malformed, "a value is in typographic quotes; use straight ones");
    }
    std::string bare = word(";\"'");
    if (bare.empty()) throw Error(ErrorKind::malformed, "an option has no value");
    return bare;
  }

  char next_quoted() {
    if (rest_.empty()) throw Error(ErrorKind::malformed, "a quote is never closed");
    const char next = rest_.front();
    rest_.remove_prefix(1);
    return next;
  }

  std::string quoted(char quote) {
    std::string text;
    for (char next = next_quoted(); next != quote; next = next_quoted())
      text += next == '\\' ? escaped() : next;
    return text;
  }

  // As java.io.StreamTokenizer reads what follows a backslash.
  char escaped() {
    const auto is_octal = [](char digit) { return digit >= '0' && digit <= '7'; };
    const char first = next_quoted();
    if (const std::size_t at = std::string_view{"abfnrtv"}.find(first); at != std::string_view::npos) {
      return std::string_view{"\a\b\f\n\r\t\v"}[at];
    }
    if (!is_octal(first)) return first;
    int code = first - '0';
    for (int more = first <= '3' ? 2 : 1; more > 0 && !rest_.empty() && is_octal(rest_.front()); --more) {
      code = (code * 8) + (next_quoted() - '0');
    }
    return static_cast<char>(code);
  }

  std::string_view rest_;
};

}  // namespace

std::vector<LoginModule> parse_jaas(std::string_view text) {
  Parser parser{text};
  std::vector<LoginModule> modules;
  while (!parser.done()) {
    if (!parser.accept(';')) modules.push_back(parser.module());
  }
  return modules;
}

std::vector<LoginModule> parse_jaas_file(std::string_view text, std::string_view section) {
  Parser parser{text};
  while (!parser.done()) {
    const std::string name = parser.word();
    if (!parser.accept('{'))
      throw Error(ErrorKind::malformed, "the JAAS file must consist of sections: Name {{ ... }};");
    std::vector<LoginModule> modules;
    while (!parser.accept('}')) modules.push_back(parser.module());
    parser.accept(';');
    if (name == section) return modules;
  }
  throw Error(ErrorKind::malformed, "the JAAS file has no section {}", section);
}

}  // namespace twinlog::security
