#include "mirror/ops/drill/sandbox_file.h"

#include "common/properties/properties.h"
#include "mirror/config/keys.h"

namespace twinlog::mirror {
namespace {

bool shapes_a_flow(const Key& key) {
  if (key.effect != Effect::applied || key.type.kind == Type::Kind::secret ||
      key.type.kind == Type::Kind::addresses)
    return false;
  if (is_client_key(key))
    return key.name == "isolation.level" || key.name == "auto.offset.reset" || key.name == "compression.type";
  // A factor that is not stated becomes 1 on the engine.
  if (key.name.starts_with("engine.") || key.name.ends_with("replication.factor")) return false;
  return key.scope != Scope::file || key.name == "clusters";
}

std::string as_property(std::string_view text) {
  constexpr std::string_view special = "\\ =:#!";
  std::string escaped;
  for (const char letter : text) {
    const bool is_special =
        special.find(letter) != std::string_view::npos || static_cast<unsigned char>(letter) < ' ';
    escaped += is_special ? fmt::format("\\u{:04x}", static_cast<int>(letter)) : std::string{letter};
  }
  return escaped;
}

}  // namespace

SandboxFile make_sandbox_file(const FlowLoader& real, const std::map<std::string, Address>& sites) {
  SandboxFile file{"http.listen =\n"};
  for (const properties::Entry& entry : properties::parse(real.text())) {
    const Key* key = parse_key_path(entry.key, real.topology()).key;
    if (key == nullptr || !shapes_a_flow(*key)) continue;
    if (entry.value.find("${") == std::string::npos) {
      file.text += fmt::format("{} = {}\n", as_property(entry.key), as_property(entry.value));
    } else {
      file.left_out.push_back(entry.key);
    }
  }
  for (const auto& [site, address] : sites)
    file.text += fmt::format("{}.bootstrap.servers = {}\n", as_property(site), to_string(address));
  return file;
}

}  // namespace twinlog::mirror
