#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/problem.h"
#include "common/config/properties.h"
#include "mirror/config/keys.h"
#include "mirror/config/providers.h"

namespace twinlog::mirror {

using properties::Entry;

// False for a key that may be a piece of a password or a private key, cut off by a missing backslash.
bool is_safe_to_name(const Entry& entry);

// The entries of one mirror file, and the problems found in them so far.
class Document {
 public:
  explicit Document(std::vector<Entry> entries);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  // The last entry with this key, or null.
  [[nodiscard]] const Entry* find(std::string_view key) const;
  // The last entry of each key that begins so.
  [[nodiscard]] std::vector<const Entry*> with_prefix(std::string_view prefix) const;
  [[nodiscard]] const Providers& providers() const { return providers_; }

  // The value with its providers' references expanded. If that fails, or the value is not of this type,
  // reports an error and gives nothing. Nothing is looked up for a value that nobody asks for.
  const std::optional<std::string>& value(const Entry& entry, const Type& type);

  // A problem is kept once, however often it is reported.
  void report(Problem problem);
  void warn(const Entry& entry, std::string message);
  void fail(const Entry& entry, std::string message);
  // In the order of their lines.
  [[nodiscard]] std::vector<Problem> problems() const;

 private:
  void declare_provider(const Entry& list, const std::string& name);

  std::vector<Entry> entries_;
  std::map<std::string, std::size_t, std::less<>> last_;
  Providers providers_;
  std::map<int, std::optional<std::string>> values_by_line_;
  std::vector<Problem> problems_;
  std::set<std::pair<int, std::string>> reported_;
};

}  // namespace twinlog::mirror
