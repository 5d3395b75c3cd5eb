#pragma once

// Reads JSON and YAML alike. What is missing, null or of another kind reads as empty.

#include <yaml-cpp/yaml.h>

#include <set>

#include "mirror/import/deployment.h"

namespace twinlog::mirror {

// Throws Error, with the line.
std::vector<YAML::Node> load_documents(const std::string& saved);

// A mapping that remembers which members were asked for, so that the others can be named.
class Mapping {
 public:
  explicit Mapping(const YAML::Node& node = YAML::Node{});

  [[nodiscard]] bool has(const std::string& key) const { return members_.contains(key); }
  [[nodiscard]] const std::map<std::string, YAML::Node>& members() const { return members_; }
  YAML::Node node(const std::string& key);
  // A list of scalars is joined with commas.
  std::string text(const std::string& key);
  // In any of YAML's spellings.
  bool is_true(const std::string& key) { return node(key).as<bool>(false); }
  Mapping mapping(const std::string& key) { return Mapping{node(key)}; }
  std::vector<Mapping> list(const std::string& key);
  ConnectKeys all_texts();

  // Adds a note for each member that nobody has asked for.
  void name_the_rest(const std::string& path, std::vector<std::string>& notes) const;

 private:
  std::map<std::string, YAML::Node> members_;
  std::set<std::string> asked_;
};

// What was quoted stays so, and is still text.
std::string to_yaml(const YAML::Node& node);

}  // namespace twinlog::mirror
