#include "common/login/environment.h"

#include <cstdlib>

#include "common/base/error.h"
#include "common/config/credential_path.h"
#include "common/config/properties.h"
#include "common/config/values.h"

namespace twinlog::login {

std::string variable(const std::string& name, const std::string& otherwise) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return value == nullptr || *value == '\0' ? otherwise : std::string{properties::trim(value)};
}

std::string java_property(const std::string& name) {
  const std::string option = "-D" + name + '=';
  const std::string options = variable("KAFKA_OPTS");
  const std::size_t at = options.rfind(option);
  if (at == std::string::npos) return {};
  const std::size_t begin = at + option.size();
  return options.substr(begin, options.find_first_of(" \t\n", begin) - begin);
}

std::string read_secret_file(const std::string& path) {
  // Such a text is the secret itself, which a message about a missing file would show.
  if (path.find_first_of("{\n") != std::string::npos || path.starts_with("eyJ") || path.starts_with("-----"))
    throw Error(
        "a setting or variable that names a file holds a key or a token instead; save that in a file, and "
        "give its path");
  return std::string{properties::trim(properties::read_file(properties::credential_path(path)))};
}

}  // namespace twinlog::login
