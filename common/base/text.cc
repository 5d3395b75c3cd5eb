#include "common/base/text.h"

#include <Poco/JSONString.h>
#include <Poco/TextConverter.h>
#include <Poco/UTF8Encoding.h>

namespace twinlog {

std::string json_string(std::string_view text) {
  constexpr int replacement_character = 0xfffd;
  const Poco::UTF8Encoding utf8;
  std::string valid;
  Poco::TextConverter{utf8, utf8, replacement_character}.convert(std::string{text}, valid);
  return Poco::toJSON(valid, Poco::JSON_WRAP_STRINGS);
}

}  // namespace twinlog
