#include "mirror/config/nearest_key.h"

#include <algorithm>
#include <numeric>

#include "common/config/values.h"

namespace twinlog::mirror {
namespace {

constexpr std::size_t far = 1'000;

std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (character == right[at - 1] ? 0 : 1);
      diagonal = row[at];
      row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
    }
  }
  return row.back();
}

// Lower case, with a dot between words.
std::string plain(std::string_view text) {
  std::string result = properties::lower_case(text);
  std::ranges::replace_if(result, [](char character) { return character == '_' || character == '-'; }, '.');
  return result;
}

std::vector<std::string> sorted_words(std::string text) {
  std::ranges::replace(text, '.', ',');
  std::vector<std::string> words = properties::parse_list(text);
  std::ranges::sort(words);
  return words;
}

std::size_t typing_errors(const std::string& written, const std::string& real) {
  const std::size_t allowed = std::min<std::size_t>(real.size() / 5 + 1, 4);
  if (written.size() > real.size() + allowed || real.size() > written.size() + allowed) return far;
  const std::size_t edits = edit_distance(written, real);
  return edits <= allowed ? edits : far;
}

std::size_t distance(const std::string& written, const std::string& real) {
  if (const std::size_t edits = typing_errors(written, real); edits != far) return edits;
  const std::vector<std::string> ours = sorted_words(written);
  const std::vector<std::string> theirs = sorted_words(real);
  if (ours == theirs) return 1;
  const bool lacks_a_word =
      ours.size() > 1 && ours.size() + 1 == theirs.size() && std::ranges::includes(theirs, ours);
  // Of emit.heartbeats.enabled and heartbeats.replication.enabled, the first is nearer heartbeats.enabled.
  return lacks_a_word ? 5 + real.size() - std::min(real.size(), written.size()) : far;
}

// Keeps the nearest of the candidates that it is offered.
struct Nearest {
  std::size_t distance = far;
  std::optional<std::string> text;

  void offer(std::size_t candidates_distance, std::string candidate) {
    if (candidates_distance >= distance) return;
    distance = candidates_distance;
    text = std::move(candidate);
  }
};

// Puts the name that the user chose, which is the word at the same place, in place of a "*".
std::string fill_wildcard(std::string_view real, std::string_view written) {
  const std::size_t star = real.find('*');
  if (star == std::string_view::npos || star >= written.size()) return std::string{real};
  return std::string{real}.replace(star, 1, written.substr(star, written.find('.', star) - star));
}

std::optional<std::string> nearest_name(const std::string& written) {
  if (written.ends_with(".whitelist") || written.ends_with(".include")) {
    std::string list = written.substr(0, written.rfind('.'));
    if (find_key(list) != nullptr) return list;
  }
  Nearest nearest;
  for (const Key* key : all_keys()) {
    std::string real = fill_wildcard(key->name, written);
    const std::size_t away = distance(plain(written), plain(real));
    nearest.offer(away, std::move(real));
  }
  return nearest.text;
}

std::vector<std::string> prefixes_of(const Topology& topology, bool with_flows) {
  std::vector<std::string> prefixes;
  for (const std::string& site : topology.sites) {
    for (const char* client : {".", ".consumer.", ".producer.", ".admin."}) prefixes.push_back(site + client);
    for (const std::string& target : topology.sites) {
      if (with_flows && target != site) prefixes.push_back(FlowName{site, target}.prefix());
    }
  }
  return prefixes;
}

// For a real key behind a prefix that is not. Among short aliases every other is near, so ties give nothing.
std::optional<std::string> with_nearest_prefix(const std::string& spelling, const Topology& topology) {
  std::size_t start = spelling.find('.') + 1;
  while (start > 0 && find_key(spelling.substr(start)) == nullptr) start = spelling.find('.', start) + 1;
  if (start == 0) return std::nullopt;
  const std::string written = plain(spelling.substr(0, start));
  Nearest nearest;
  bool tied = false;
  for (const std::string& prefix : prefixes_of(topology, spelling.find_first_of("->\xe2") < start)) {
    const std::size_t edits = typing_errors(written, plain(prefix));
    tied = edits == nearest.distance || (tied && edits > nearest.distance);
    nearest.offer(edits, prefix + spelling.substr(start));
  }
  return tied ? std::nullopt : nearest.text;
}

}  // namespace

std::optional<std::string> nearest_key(const std::string& spelling, const Topology& topology) {
  std::optional<std::string> guess = with_nearest_prefix(spelling, topology);
  if (!guess) {
    const KeyPath written = parse_key_path(spelling, topology);
    const std::string prefix = spelling.substr(0, spelling.size() - written.name.size());
    if (const std::optional<std::string> name = nearest_name(written.name)) guess = prefix + *name;
  }
  if (!guess) return std::nullopt;
  const KeyPath path = parse_key_path(*guess, topology);
  if (path.key == nullptr) return std::nullopt;
  return has_effect(path) ? *guess : working_spelling(path, topology);
}

}  // namespace twinlog::mirror
