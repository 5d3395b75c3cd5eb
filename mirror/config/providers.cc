#include "mirror/config/providers.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "common/config/credential_path.h"
#include "common/config/properties.h"
#include "common/config/values.h"

namespace twinlog::mirror {
namespace {

struct Reference {
  std::size_t start = 0;
  std::size_t end = 0;
  std::string provider;  // Empty in a shell's ${NAME}.
  std::string path;
  std::string key;
};

// Removes the text up to the first colon, if there is one, and returns it.
std::string take_part(std::string_view& text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {};
  std::string part{text.substr(0, colon)};
  text.remove_prefix(colon + 1);
  return part;
}

std::vector<Reference> references_in(std::string_view value) {
  std::vector<Reference> references;
  for (std::size_t start = value.find("${"); start != std::string_view::npos;) {
    const std::size_t close = value.find('}', start);
    if (close == std::string_view::npos) break;
    std::string_view inside = value.substr(start + 2, close - start - 2);
    Reference reference{.start = start, .end = close + 1};
    reference.provider = take_part(inside);
    reference.path = take_part(inside);
    reference.key = inside;
    references.push_back(std::move(reference));
    start = value.find("${", close);
  }
  return references;
}

// Links are followed first, so that none leads out of an allowed directory.
void require_allowed(const Provider& provider, const std::string& path) {
  const auto contains_path = [&](const std::string& allowed) {
    std::error_code unreadable;
    const std::filesystem::path inner = std::filesystem::weakly_canonical(path, unreadable)
                                            .lexically_relative(std::filesystem::weakly_canonical(
                                                properties::credential_path(allowed), unreadable));
    return !inner.empty() && *inner.begin() != "..";
  };
  if (!provider.allowed_paths.empty() && std::ranges::none_of(provider.allowed_paths, contains_path)) {
    throw Error("{} is outside the provider's allowed.paths", path);
  }
}

// The file that `path` stands for, if the provider may read it.
std::string find_file(const Provider& provider, const std::string& path) {
  std::string file = properties::credential_path(path);
  require_allowed(provider, file);
  std::error_code unreadable;
  if (!std::filesystem::path{file}.lexically_normal().has_parent_path() &&
      !std::filesystem::exists(file, unreadable)) {
    throw Error("cannot read {}: it is in neither the working directory nor $CREDENTIALS_DIRECTORY", path);
  }
  return file;
}

std::string from_environment(const Provider& provider, const std::string& name) {
  if (provider.allowed_variables && !provider.allowed_variables->matches(name)) {
    throw Error("the variable {} does not match the provider's allowlist.pattern", name);
  }
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  if (value == nullptr) throw Error("the environment variable {} is not set", name);
  return value;
}

}  // namespace

bool Providers::has_declared_reference(std::string_view value) const {
  return std::ranges::any_of(references_in(value), [&](const Reference& reference) {
    return declared_.contains(reference.provider);
  });
}

bool Providers::has_undeclared_reference(std::string_view value) const {
  return std::ranges::any_of(references_in(value), [&](const Reference& reference) {
    return !declared_.contains(reference.provider);
  });
}

std::string Providers::expand(std::string_view value) {
  std::string expanded;
  std::size_t copied = 0;
  for (const Reference& reference : references_in(value)) {
    const auto provider = declared_.find(reference.provider);
    if (provider == declared_.end()) continue;
    expanded += value.substr(copied, reference.start - copied);
    expanded += look_up(provider->second, reference.path, reference.key);
    copied = reference.end;
    if (expanded.size() > properties::max_file_size) {
      throw Error("the value grows past the limit of {} bytes", properties::max_file_size);
    }
  }
  expanded += value.substr(copied);
  return std::string{properties::trim(expanded)};
}

std::string Providers::look_up(const Provider& provider, const std::string& path, const std::string& key) {
  if (provider.kind == Provider::Kind::environment) {
    if (!path.empty())
      throw Error("an environment variable takes no path or default; write ${{provider:NAME}}");
    return from_environment(provider, key);
  }
  if (path.empty()) throw Error("this provider needs a path; write ${{provider:path:key}}");
  if (provider.kind == Provider::Kind::file) return from_file(find_file(provider, path), key);
  if (key.find('/') != std::string::npos) throw Error("{} is not the name of a file in {}", key, path);
  const std::string file = find_file(provider, std::filesystem::path{path} / key);
  // An editor ends the file with a line break, which is no part of the secret.
  return std::string{properties::trim(properties::read_file(file))};
}

std::string Providers::from_file(const std::string& path, const std::string& key) {
  try {
    if (!files_.contains(path)) files_.emplace(path, properties::to_map(properties::load(path)));
  } catch (const Error& error) {
    if (!error.is(ErrorKind::syntax)) throw;
    throw Error("{}:{}: {}", path, error.line(), error.what());
  }
  const std::map<std::string, std::string>& values = files_.at(path);
  const auto found = values.find(key);
  if (found == values.end()) throw Error("{} has no key {}", path, key);
  return found->second;
}

}  // namespace twinlog::mirror
