#include "tools/kafka_tools/admin/client_sources.h"

#include <fmt/format.h>

#include "common/config/values.h"
#include "mirror/config/client_file.h"

namespace twinlog::mirror::admin {
namespace {

// Entries that stand in no client file get lines below zero.
std::vector<Entry> entries_of(const ClientSources& sources) {
  std::vector<Entry> entries;
  const auto add = [&](const std::string& key, std::string_view value) {
    const int line = -1 - static_cast<int>(entries.size());
    entries.push_back({.key = key, .value = std::string{value}, .line = line, .has_separator = true});
  };
  for (const auto& [key, value] : sources.mirrored.properties) {
    if (known_key(key).scope <= Scope::client) add(key, value);
  }
  entries.insert(entries.end(), sources.file.begin(), sources.file.end());
  for (const auto& [key, value] : sources.typed) add(key, properties::trim(value));
  return entries;
}

}  // namespace

client::SiteSettings read_client(const ClientSources& sources, std::vector<std::string>& warnings) {
  const ClientFile file{entries_of(sources), sources.mirrored.alias};
  if (!file.states("bootstrap.servers"))
    throw Error("name the site with --bootstrap-server HOST:PORT, or with a mirror file and --site");
  std::vector<Problem> problems;
  file.pass_on(problems);
  std::vector<std::string> errors;
  for (const Problem& problem : problems) {
    const bool is_in_file = problem.line >= 0 && !sources.path.empty();
    const std::string line = to_string(is_in_file ? sources.path : "the command line", problem);
    (problem.severity == Severity::error ? errors : warnings).push_back(line);
  }
  if (!errors.empty()) throw Error("{}", fmt::join(errors, "\n"));
  client::SiteSettings site = file.site();
  if (site.alias.empty()) site.alias = to_string(site.bootstrap.at(0));
  return site;
}

}  // namespace twinlog::mirror::admin
