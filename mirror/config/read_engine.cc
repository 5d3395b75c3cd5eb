#include "mirror/config/read_engine.h"

#include <Poco/String.h>

#include "common/base/address.h"
#include "common/config/values.h"
#include "engine/engine.h"

namespace twinlog::mirror {
namespace {

// Where a broker key came from.
struct Origin {
  const Entry* entry = nullptr;
  std::string detail;  // Goes before a message, when the entry is not the key itself.
};

class EngineReader {
 public:
  EngineReader(Document& document, const std::string& alias)
      : document_(&document), prefix_(alias + ".engine."), engine_{.alias = alias} {}

  std::optional<EmbeddedEngine> read() {
    const Entry* enabled = document_->find(prefix_ + "enabled");
    if (enabled == nullptr) {
      for (const Entry* entry : document_->with_prefix(prefix_)) {
        document_->warn(*entry, fmt::format("has no effect without {}enabled = true", prefix_));
      }
      return std::nullopt;
    }
    if (properties::parse_boolean(document_->value(*enabled, type::boolean).value_or("")) != true) {
      return std::nullopt;
    }
    if (const Entry* file = document_->find(prefix_ + "config")) read_file(*file);
    read_own_keys();
    if (!engine_.keys.contains("listeners")) listen_on_bootstrap_address(*enabled);
    // Two engines in one process cannot share the broker's default.
    if (!engine_.keys.contains("log.dir"))
      engine_.keys.try_emplace("log.dirs", "twinlog-data-" + engine_.alias);
    validate(*enabled);
    return engine_;
  }

 private:
  void set(const std::string& key, std::string value, Origin origin) {
    engine_.keys[key] = std::move(value);
    origins_[key] = std::move(origin);
  }

  void read_file(const Entry& file) {
    const std::optional<std::string>& path = document_->value(file, type::text);
    if (!path) return;
    try {
      for (const Entry& entry : properties::load(*path)) {
        const std::string place = fmt::format("{}:{}: ", *path, entry.line);
        if (is_safe_to_name(entry)) {
          set(entry.key, entry.value, {&file, place + entry.key + ": "});
        } else {
          document_->warn(file, place + "this line is no setting; write key=value, or begin it with #");
        }
      }
    } catch (const Error& error) {
      document_->fail(file, error.is(ErrorKind::syntax)
                                ? fmt::format("{}:{}: {}", *path, error.line(), error.what())
                                : error.what());
    }
  }

  void read_own_keys() {
    for (const Entry* entry : document_->with_prefix(prefix_)) {
      const std::string key = entry->key.substr(prefix_.size());
      if (key == "enabled" || key == "config") continue;
      if (const std::optional<std::string>& value = document_->value(*entry, type::secret)) {
        set(key, *value, {entry});
      }
    }
  }

  [[nodiscard]] const Entry* connection_entry(const std::string& name) const {
    const Entry* own = document_->find(engine_.alias + "." + name);
    return own != nullptr ? own : document_->find(name);
  }

  void listen_on_bootstrap_address(const Entry& enabled) {
    const Entry* bootstrap = connection_entry("bootstrap.servers");
    if (bootstrap == nullptr) {
      document_->fail(enabled, fmt::format("the engine has no address; add {}.bootstrap.servers = host:port",
                                           engine_.alias));
      return;
    }
    const std::optional<std::string>& addresses = document_->value(*bootstrap, type::addresses);
    const std::optional<Address> first =
        addresses ? parse_address(properties::parse_list(*addresses).front()) : std::nullopt;
    if (!first) return;
    std::string protocol = "PLAINTEXT";
    if (const Entry* security = connection_entry("security.protocol")) {
      protocol =
          Poco::toUpper(document_->value(*security, known_key("security.protocol").type).value_or(protocol));
    }
    set("listeners", protocol + "://" + to_string(*first), {bootstrap, "as the engine's listener: "});
  }

  void validate(const Entry& enabled) {
    const auto report = [&](Severity severity, const std::string& key, const std::string& reason) {
      const auto found = origins_.find(key);
      const Origin origin = found == origins_.end() ? Origin{&enabled, key + ": "} : found->second;
      document_->report({origin.entry->key, origin.detail + reason, severity, origin.entry->line});
    };
    const engine::Validation validation = engine::validate(engine_.keys);
    for (const Problem& problem : validation.errors) report(Severity::error, problem.key, problem.message);
    for (const std::string& key : validation.ignored_keys) {
      report(Severity::warning, key, "has no effect on the engine; check its spelling, or remove the line");
    }
  }

  Document* document_;
  std::string prefix_;
  EmbeddedEngine engine_;
  std::map<std::string, Origin> origins_;
};

}  // namespace

std::optional<EmbeddedEngine> read_engine(Document& document, const std::string& alias) {
  return EngineReader{document, alias}.read();
}

}  // namespace twinlog::mirror
