#include "mirror/import/yaml_nodes.h"

#include <yaml-cpp/eventhandler.h>

#include <charconv>
#include <sstream>

#include "common/base/error.h"
#include "common/config/values.h"

namespace twinlog::mirror {
namespace {

constexpr std::size_t max_documents = 2'000;
constexpr std::size_t max_aliases = 100;

// yaml-cpp finds empty documents without end after a stray comma, and each alias may stand for a whole tree.
class SizeCheck final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++documents_ > max_documents)
      throw YAML::Exception(mark, fmt::format("stray text, or more than {} documents", max_documents));
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override {
    if (++aliases_ > max_aliases)
      throw YAML::Exception(mark, fmt::format("more than {} aliases", max_aliases));
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {}
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}

 private:
  std::size_t documents_ = 0;
  std::size_t aliases_ = 0;
};

// yaml-cpp knows neither a lone CR as a line's end, nor the pairs of escapes by which JSON writes rare
// characters.
std::string in_yaml_syntax(std::string_view text) {
  const auto unit_at = [&](std::size_t at) {
    unsigned unit = 0;
    if (text.size() >= at + 6 && text.substr(at, 2) == "\\u")
      std::from_chars(&text[at + 2], &text[at + 5] + 1, unit, 16);
    return unit;
  };
  if (text.find('\0') != std::string_view::npos)
    return std::string{text};  // UTF-16, which it reads by itself.
  std::string result;
  while (!text.empty()) {
    std::size_t size = text.starts_with("\\\\") ? 2 : 1;
    if (unit_at(0) >> 10 == 0xd800 >> 10 && unit_at(6) >> 10 == 0xdc00 >> 10) {
      result += fmt::format("\\U{:08x}", 0x10000 + ((unit_at(0) & 0x3ff) << 10) + (unit_at(6) & 0x3ff));
      size = 12;
    } else {
      result += text.starts_with('\r') && !text.starts_with("\r\n") ? "\n" : text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return result;
}

// Members that are there already win, as they do over those of a merge key.
void add_members(const YAML::Node& node, std::map<std::string, YAML::Node>& members, int merges_left) {
  if (!node.IsMap()) return;
  std::map<std::string, YAML::Node> own;
  for (const auto& member : node) {
    const std::string key{properties::trim(member.first.Scalar())};
    own.erase(key);
    if (!member.second.IsNull()) own.emplace(key, member.second);
  }
  const auto merged = own.extract("<<");
  members.merge(own);
  if (merged.empty() || merges_left == 0) return;
  add_members(merged.mapped(), members, merges_left - 1);
  if (!merged.mapped().IsSequence()) return;
  for (const YAML::Node& item : merged.mapped()) add_members(item, members, merges_left - 1);
}

void emit(YAML::Emitter& out, const YAML::Node& node) {
  if (node.IsMap()) {
    out << YAML::BeginMap;
    for (const auto& member : node) {
      emit(out, member.first);
      emit(out, member.second);
    }
    out << YAML::EndMap;
  } else if (node.IsSequence()) {
    out << YAML::BeginSeq;
    for (const YAML::Node& item : node) emit(out, item);
    out << YAML::EndSeq;
  } else if (node.IsScalar() && node.Tag() == "!") {
    out << YAML::DoubleQuoted << node.Scalar();
  } else {
    out << node;
  }
}

}  // namespace

std::vector<YAML::Node> load_documents(const std::string& saved) {
  const std::string text = in_yaml_syntax(saved);
  try {
    std::istringstream stream{text};
    YAML::Parser parser{stream};
    SizeCheck check;
    while (parser.HandleNextDocument(check)) {
    }
    return YAML::LoadAll(text);
  } catch (const YAML::Exception& fault) {
    const bool has_slashes = text.starts_with("//") || text.find(" //") != std::string::npos ||
                             text.find("\n//") != std::string::npos;
    throw Error("line {} is neither JSON nor YAML: {}{}", fault.mark.line + 1, fault.msg,
                has_slashes ? "; remove the comments that begin with //" : "");
  }
}

std::string to_yaml(const YAML::Node& node) {
  YAML::Emitter out;
  emit(out, node);
  return out.c_str();
}

Mapping::Mapping(const YAML::Node& node) {
  constexpr int deepest_merge = 4;
  add_members(node, members_, deepest_merge);
}

YAML::Node Mapping::node(const std::string& key) {
  asked_.insert(key);
  const auto found = members_.find(key);
  return found == members_.end() ? YAML::Node{} : found->second;
}

std::string Mapping::text(const std::string& key) {
  const YAML::Node value = node(key);
  if (value.IsMap() && value.size() == 1 && value.begin()->first.IsMap())
    throw Error("{} holds a template; render the file first, as with `helm template`", key);
  if (!value.IsSequence()) return std::string{properties::trim(value.Scalar())};
  std::string joined;
  for (const YAML::Node& item : value) joined += (joined.empty() ? "" : ", ") + item.Scalar();
  return joined;
}

std::vector<Mapping> Mapping::list(const std::string& key) {
  std::vector<Mapping> items;
  const YAML::Node value = node(key);
  if (!value.IsSequence()) return items;
  for (const YAML::Node& item : value) items.emplace_back(item);
  return items;
}

ConnectKeys Mapping::all_texts() {
  ConnectKeys keys;
  for (const auto& [key, value] : members_) keys[key] = text(key);
  return keys;
}

void Mapping::name_the_rest(const std::string& path, std::vector<std::string>& notes) const {
  for (const auto& [key, value] : members_) {
    if (!asked_.contains(key)) notes.push_back(fmt::format("{}.{} is not carried over", path, key));
  }
}

}  // namespace twinlog::mirror
