#include "common/base/json.h"

#include <Poco/JSON/Parser.h>
#include <Poco/JSONString.h>
#include <Poco/TextConverter.h>
#include <Poco/UTF8Encoding.h>

#include <cmath>
#include <limits>

#include "common/base/error.h"

namespace twinlog {
namespace {

std::string json_string(const std::string& text) {
  constexpr int replacement_character = 0xfffd;
  const Poco::UTF8Encoding utf8;
  std::string valid;
  Poco::TextConverter{utf8, utf8, replacement_character}.convert(text, valid);
  return Poco::toJSON(valid, Poco::JSON_WRAP_STRINGS);
}

Json json_from(const Poco::Dynamic::Var& value) {
  if (value.type() == typeid(Poco::JSON::Array::Ptr))
    return Json::array_of(*value.extract<Poco::JSON::Array::Ptr>(), json_from);
  if (value.type() == typeid(Poco::JSON::Object::Ptr)) {
    Json::Object members;
    for (const auto& [name, member] : *value.extract<Poco::JSON::Object::Ptr>())
      members.emplace_back(name, json_from(member));
    return members;
  }
  if (value.isEmpty()) return {};
  if (value.isBoolean()) return value.extract<bool>();
  if (value.isString()) return value.extract<std::string>();
  const bool fits = value.isInteger() && (value.isSigned() || value.convert<std::uint64_t>() <=
                                                                  std::numeric_limits<std::int64_t>::max());
  return fits ? Json{value.convert<std::int64_t>()} : Json{value.convert<double>()};
}

// The parser recurses, and applies no limit of its own.
void check_depth(std::string_view text) {
  std::size_t depth = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    if ((letter == ']' || letter == '}') && depth > 0) --depth;
    if ((letter == '[' || letter == '{') && ++depth > Json::max_depth)
      throw Error(ErrorKind::malformed, "JSON may be nested {} deep at most", Json::max_depth);
  }
}

}  // namespace

Json Json::parse(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  check_depth(text);
  try {
    return json_from(Poco::JSON::Parser{}.parse(std::string{text}));
  } catch (const Poco::Exception&) {
    // Its message may quote the text, and so a password.
    throw Error(ErrorKind::malformed, "this is not JSON");
  }
}

std::string Json::dump(std::size_t levels) const {
  std::string out;
  write(out, levels, 0);
  return out;
}

void Json::write(std::string& out, std::size_t levels, std::size_t depth) const {
  const auto write_each = [&](const auto& all, const char* brackets, const auto& write_one) {
    const bool breaks = depth < levels;
    out += brackets[0];
    for (const auto& one : all) {
      if (&one != all.data()) out += breaks || levels == 0 ? "," : ", ";
      if (breaks) out += '\n' + std::string(2 * (depth + 1), ' ');
      write_one(one);
    }
    if (breaks && !all.empty()) out += '\n' + std::string(2 * depth, ' ');
    out += brackets[1];
  };
  if (as<Array>() != nullptr)
    return write_each(items(), "[]", [&](const Json& item) { item.write(out, levels, depth + 1); });
  if (as<Object>() != nullptr) {
    return write_each(members(), "{}", [&](const auto& member) {
      out += json_string(member.first) + (levels == 0 ? ":" : ": ");
      member.second.write(out, levels, depth + 1);
    });
  }
  if (const auto* text = as<std::string>()) out += json_string(*text);
  if (const auto* truth = as<bool>()) out += *truth ? "true" : "false";
  if (const auto* number = as<std::int64_t>()) out += std::to_string(*number);
  if (const auto* number = as<double>()) out += std::isfinite(*number) ? fmt::format("{}", *number) : "null";
  if (is_null()) out += "null";
}

const Json& Json::operator[](std::string_view name) const {
  static const Json null;
  for (const auto& [key, member] : members()) {
    if (key == name) return member;
  }
  return null;
}

const Json::Array& Json::items() const {
  static const Array none;
  return as<Array>() != nullptr ? *as<Array>() : none;
}

const Json::Object& Json::members() const {
  static const Object none;
  return as<Object>() != nullptr ? *as<Object>() : none;
}

}  // namespace twinlog
