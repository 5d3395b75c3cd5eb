#include "mirror/ops/drill/sandbox_file.h"

#include "common/config/properties.h"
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
  if (key.name.starts_with("gateway.")) return false;
  // A sandbox has no registry, and must not reach the real ones.
  if (key.name.starts_with("schema") || key.name.ends_with(".auth.*")) return false;
  return key.scope != Scope::file || key.name == "clusters";
}

}  // namespace

SandboxFile make_sandbox_file(const FlowLoader& real, const std::map<std::string, Address>& sites) {
  SandboxFile file{"http.listen =\n"};
  for (const properties::Entry& entry : properties::parse(real.text())) {
    const Key* key = parse_key_path(entry.key, real.topology()).key;
    if (key == nullptr || !shapes_a_flow(*key)) continue;
    if (entry.value.find("${") == std::string::npos) {
      file.text += properties::format_entry(entry.key, entry.value);
    } else {
      file.left_out.push_back(entry.key);
    }
  }
  for (const auto& [site, address] : sites)
    file.text += properties::format_entry(site + ".bootstrap.servers", to_string(address));
  return file;
}

std::string gateway_keys(const FlowName& flow, const Address& address) {
  const std::string prefix = fmt::format("{}->{}.gateway.", flow.source, flow.target);
  return properties::format_entry(prefix + "listeners", "PLAINTEXT://" + to_string(address)) +
         properties::format_entry(prefix + "broker.ports", "1");
}

}  // namespace twinlog::mirror
