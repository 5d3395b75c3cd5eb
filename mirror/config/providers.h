#pragma once

// Kafka's config providers: ${name:path:key} and ${name:key} in a value.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mirror/model/pattern.h"

namespace twinlog::mirror {

struct Provider {
  enum class Kind : std::uint8_t { file, directory, environment };

  Kind kind = Kind::environment;
  std::vector<std::string> allowed_paths;  // Empty allows any.
  std::optional<Pattern> allowed_variables;
};

// Reads a file or a variable only when a value that refers to it is expanded.
class Providers {
 public:
  void declare(const std::string& name, Provider provider) { declared_[name] = std::move(provider); }

  // Whether expand() would look anything up.
  [[nodiscard]] bool has_declared_reference(std::string_view value) const;
  // Whether `value` holds a ${...} that expand() would leave as it is.
  [[nodiscard]] bool has_undeclared_reference(std::string_view value) const;
  // Replaces the references to declared providers. Throws Error if one leads nowhere.
  std::string expand(std::string_view value);

 private:
  std::string look_up(const Provider& provider, const std::string& path, const std::string& key);
  std::string from_file(const std::string& path, const std::string& key);

  std::map<std::string, Provider> declared_;
  std::map<std::string, std::map<std::string, std::string>> files_;
};

}  // namespace twinlog::mirror
