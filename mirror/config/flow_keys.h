#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mirror/config/document.h"

namespace twinlog::mirror {

enum class ClientRole : std::uint8_t { consumer, producer, source_admin, target_admin };

// A file as one flow sees it: which of the spellings of a key counts, by MirrorMaker 2's precedence.
// Names are those of the table of keys. A value that is wrong is reported, and reads as the default.
class FlowKeys {
 public:
  FlowKeys(Document& document, std::string source, std::string target);

  [[nodiscard]] Document& document() const { return *document_; }
  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] const std::string& target() const { return target_; }
  // "A->B."
  [[nodiscard]] const std::string& prefix() const { return prefix_; }

  // Null if the file does not give the key. Warns of a narrower spelling that loses to a wider one.
  [[nodiscard]] const Entry* entry(std::string_view name) const;
  [[nodiscard]] const Entry* client_entry(ClientRole role, std::string_view name) const;

  [[nodiscard]] std::optional<std::string> stated(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] bool boolean(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  // In lower case.
  [[nodiscard]] std::string choice(std::string_view name) const;

 private:
  [[nodiscard]] const Entry* first_of(const std::vector<std::string>& prefixes, std::string_view name) const;
  [[nodiscard]] std::vector<std::string> client_prefixes(ClientRole role, const Key& key) const;

  Document* document_;
  std::string source_;
  std::string target_;
  std::string prefix_;
};

}  // namespace twinlog::mirror
