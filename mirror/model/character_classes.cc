#include "mirror/model/character_classes.h"

#include <unicode/uset.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "common/base/error.h"

namespace twinlog::mirror {
namespace {

// Java's name, and the set in ICU's notation.
using NamedClass = std::pair<std::string_view, std::string_view>;

// clang-format off
constexpr auto java_classes = std::to_array<NamedClass>({
    {"Lower", "a-z"}, {"Upper", "A-Z"}, {"ASCII", R"(\x00-\x7f)"}, {"Alpha", "a-zA-Z"}, {"Digit", "0-9"},
    {"Alnum", "a-zA-Z0-9"}, {"Punct", R"(\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e)"}, {"Graph", R"(\x21-\x7e)"},
    {"Print", R"(\x20-\x7e)"}, {"Blank", R"(\x09\x20)"}, {"Cntrl", R"(\x00-\x1f\x7f)"}, {"XDigit", "0-9a-fA-F"},
    {"Space", R"(\x09-\x0d\x20)"}, {"LD", "[:L:][:Nd:]"}, {"L1", R"(\x00-\xff)"}, {"all", "[:Any:]"},
    {"javaLowerCase", "[:Lowercase:]"}, {"javaUpperCase", "[:Uppercase:]"}, {"javaTitleCase", "[:Lt:]"},
    {"javaAlphabetic", "[:Alphabetic:]"}, {"javaIdeographic", "[:Ideographic:]"}, {"javaDigit", "[:Nd:]"},
    {"javaDefined", "[:Assigned:]"}, {"javaLetter", "[:L:]"}, {"javaLetterOrDigit", "[:L:][:Nd:]"},
    {"javaSpaceChar", "[:Z:]"}, {"javaISOControl", "[:Cc:]"}, {"javaMirrored", "[:Bidi_Mirrored:]"},
    {"javaWhitespace", R"([[:Z:]-[\xa0\u2007\u202f]]\x09-\x0d\x1c-\x1f)"},
    {"javaIdentifierIgnorable", R"([:Cf:]\x00-\x08\x0e-\x1b\x7f-\x9f)"},
    {"javaJavaIdentifierStart", "[:L:][:Nl:][:Sc:][:Pc:]"},
    {"javaJavaIdentifierPart", R"([:L:][:Nl:][:Sc:][:Pc:][:Nd:][:Mc:][:Mn:][:Cf:]\x00-\x08\x0e-\x1b\x7f-\x9f)"},
    {"javaUnicodeIdentifierStart", R"([:ID_Start:]\u2e2f)"},
    {"javaUnicodeIdentifierPart", R"([:ID_Continue:]\u2e2f[:Cf:]\x00-\x08\x0e-\x1b\x7f-\x9f)"},
    {"IsHex_Digit", "[:Nd:][:Hex_Digit:]"}, {"IsHexDigit", "[:Nd:][:Hex_Digit:]"},
    {"IsWord", "[:Alphabetic:][:M:][:Nd:][:Pc:][:Join_Control:]"}, {"IsTitlecase", "[:Lt:]"},
});
// clang-format on

std::string icu_set_of(std::string_view name) {
  if (name.starts_with("Isjava") || name == "IsL1" || name == "IsLD" || name == "Isall")
    name.remove_prefix(2);
  const auto* known = std::ranges::find(java_classes, name, &NamedClass::first);
  if (known != java_classes.end()) return std::string{known->second};
  if (name.starts_with("In")) return fmt::format("[:Block={}:]", name.substr(2));
  return fmt::format("[:{}:]", name.starts_with("Is") ? name.substr(2) : name);
}

}  // namespace

std::string ranges_of_class(std::string_view name, bool negated) {
  // PCRE refuses surrogates, which no UTF-8 text holds.
  const std::string text = fmt::format(R"([[{}{}]-[\ud800-\udfff]])", negated ? "^" : "", icu_set_of(name));
  const std::u16string wide(text.begin(), text.end());
  UErrorCode error = U_ZERO_ERROR;
  const std::unique_ptr<USet, decltype(&uset_close)> set{uset_openPattern(wide.c_str(), -1, &error),
                                                         uset_close};
  if (U_FAILURE(error) != 0 || name.find_first_of("[]:^\\") != std::string_view::npos)
    throw Error("there is no character class {}", name);
  std::string ranges;
  for (std::int32_t index = 0; index < uset_getItemCount(set.get()); ++index) {
    UChar32 first = 0;
    UChar32 last = 0;
    uset_getItem(set.get(), index, &first, &last, nullptr, 0, &error);
    ranges += fmt::format(R"(\x{{{:x}}}-\x{{{:x}}})", first, last);
  }
  return ranges.empty() ? R"(\p{Cs})" : ranges;
}

}  // namespace twinlog::mirror
