#include "mirror/import/strimzi.h"

#include <array>

#include "common/base/error.h"
#include "mirror/import/strimzi_security.h"

namespace twinlog::mirror {
namespace {

using MemberAndKey = std::pair<const char*, const char*>;

// Of two members for one key, the later wins.
constexpr auto pattern_members = std::to_array<MemberAndKey>({{"topicsPattern", "topics"},
                                                              {"topicsBlacklistPattern", "topics.exclude"},
                                                              {"topicsExcludePattern", "topics.exclude"},
                                                              {"groupsPattern", "groups"},
                                                              {"groupsBlacklistPattern", "groups.exclude"},
                                                              {"groupsExcludePattern", "groups.exclude"}});
constexpr auto connector_members =
    std::to_array<MemberAndKey>({{"sourceConnector", "MirrorSourceConnector"},
                                 {"checkpointConnector", "MirrorCheckpointConnector"},
                                 {"heartbeatConnector", "MirrorHeartbeatConnector"}});
constexpr auto worker_members = std::to_array<MemberAndKey>({{"groupId", "group.id"},
                                                             {"offsetStorageTopic", "offset.storage.topic"},
                                                             {"configStorageTopic", "config.storage.topic"},
                                                             {"statusStorageTopic", "status.storage.topic"}});

YAML::Node list_of(const YAML::Node& node) {
  YAML::Node list{YAML::NodeType::Sequence};
  if (!node.IsSequence()) return list;
  for (const YAML::Node& item : node) list.push_back(item);
  return list;
}

class StrimziReader {
 public:
  StrimziReader(std::string name, Deployment& deployment)
      : path_(std::move(name) + ": spec"), deployment_(&deployment) {}

  void read(Mapping spec, bool for_helm) {
    for (Mapping& cluster : spec.list("clusters")) read_cluster(cluster, "clusters");
    const std::string connect_alias =
        spec.has("target") ? read_cluster(spec.mapping("target"), "target") : spec.text("connectCluster");
    worker_ = cluster_named(connect_alias);
    worker_.try_emplace("group.id", "mirrormaker2-cluster");
    worker_.try_emplace("offset.storage.topic", "mirrormaker2-cluster-offsets");
    for (Mapping& mirror : spec.list("mirrors")) read_mirror(mirror, connect_alias);
    if (for_helm) read_pods(spec);
    spec.node("version");
    spec.name_the_rest(path_, deployment_->notes);
  }

 private:
  // Returns its alias.
  std::string read_cluster(Mapping cluster, const std::string& member) {
    std::string alias = cluster.text("alias");
    const std::string path = fmt::format("{}.{}[{}]", path_, member, alias);
    ConnectKeys keys = cluster.mapping("config").all_texts();
    keys.merge(read_strimzi_security(cluster, path, deployment_->notes));
    keys["bootstrap.servers"] = cluster.text("bootstrapServers");
    for (const auto& [name, key] : worker_members) {
      if (cluster.has(name)) keys[key] = cluster.text(name);
    }
    cluster.name_the_rest(path, deployment_->notes);
    clusters_[alias] = std::move(keys);
    return alias;
  }

  const ConnectKeys& cluster_named(const std::string& alias) {
    const auto found = clusters_.find(alias);
    if (found == clusters_.end()) throw Error("{} describes no cluster with the alias '{}'", path_, alias);
    return found->second;
  }

  void read_mirror(Mapping& mirror, const std::string& connect_alias) {
    const std::string source = mirror.has("source") ? read_cluster(mirror.mapping("source"), "mirrors.source")
                                                    : mirror.text("sourceCluster");
    const std::string target = mirror.has("targetCluster") ? mirror.text("targetCluster") : connect_alias;
    const std::string path = fmt::format("{}.mirrors[{}->{}]", path_, source, target);
    ConnectKeys patterns;
    for (const auto& [member, key] : pattern_members) {
      if (mirror.has(member)) patterns[key] = mirror.text(member);
    }
    ConnectKeys sites{{"source.cluster.alias", source}, {"target.cluster.alias", target}};
    for (const auto& [key, value] : cluster_named(source)) sites["source.cluster." + key] = value;
    for (const auto& [key, value] : cluster_named(target)) {
      // The others are the worker's.
      const bool connects = key.starts_with("ssl.") || key.starts_with("sasl.") ||
                            key == "bootstrap.servers" || key == "security.protocol";
      if (connects || target != connect_alias) sites["target.cluster." + key] = value;
    }

    const bool is_bare = !mirror.has("sourceConnector") && !mirror.has("checkpointConnector") &&
                         !mirror.has("heartbeatConnector");
    if (is_bare)
      deployment_->notes.push_back(path +
                                   " has no connector, so Strimzi copies nothing; here the flow is enabled");
    for (const auto& [member, java_class] : connector_members) {
      if (!mirror.has(member) && !(is_bare && member == connector_members[0].first)) continue;
      Mapping connector = mirror.mapping(member);
      ConnectKeys config = patterns;
      if (!mirror.has("checkpointConnector"))
        std::erase_if(config, [](const auto& entry) { return entry.first.starts_with("groups"); });
      config.merge(connector.mapping("config").all_texts());
      config.insert(sites.begin(), sites.end());
      config["connector.class"] = java_class;
      if (connector.is_true("pause") || connector.text("state") == "paused" ||
          connector.text("state") == "stopped")
        deployment_->notes.push_back(fmt::format("{}.{} is paused or stopped; here it runs", path, member));
      for (const char* unneeded : {"tasksMax", "autoRestart", "state", "version"}) connector.node(unneeded);
      connector.name_the_rest(fmt::format("{}.{}", path, member), deployment_->notes);
      deployment_->connectors.push_back(
          {fmt::format("{}->{}.{}", source, target, java_class), std::move(config), worker_});
    }
    mirror.name_the_rest(path, deployment_->notes);
  }

  void keep_for_chart(const std::string& key, const YAML::Node& node) {
    if (node.IsNull() || (!node.IsScalar() && node.size() == 0)) return;
    const std::string text = to_yaml(node);
    if (deployment_->chart_values.try_emplace(key, text).first->second != text)
      deployment_->notes.push_back(
          fmt::format("{}: an earlier resource's {} holds for the chart", path_, key));
  }

  void read_pods(Mapping& spec) {
    keep_for_chart("replicas", spec.node("replicas"));
    keep_for_chart("resources", spec.node("resources"));
    Mapping templates = spec.mapping("template");
    Mapping pod = templates.mapping("pod");
    Mapping container = templates.mapping("connectContainer");
    Mapping external = spec.mapping("externalConfiguration");
    YAML::Node variables = list_of(container.node("env"));
    for (const YAML::Node& variable : list_of(external.node("env"))) variables.push_back(variable);
    YAML::Node volumes = list_of(pod.node("volumes"));
    YAML::Node mounts = list_of(container.node("volumeMounts"));
    for (const YAML::Node& volume : list_of(external.node("volumes"))) {
      YAML::Node mount;
      mount["name"] = Mapping{volume}.text("name");
      mount["mountPath"] = "/opt/kafka/external-configuration/" + Mapping{volume}.text("name");
      volumes.push_back(volume);
      mounts.push_back(mount);
    }
    keep_for_chart("env", variables);
    keep_for_chart("volumes", volumes);
    keep_for_chart("volumeMounts", mounts);
    for (const char* key : {"affinity", "tolerations", "imagePullSecrets"})
      keep_for_chart(key, pod.node(key));
    keep_for_chart("podLabels", pod.mapping("metadata").node("labels"));
    keep_for_chart("podAnnotations", pod.mapping("metadata").node("annotations"));
    keep_for_chart("serviceAccountAnnotations",
                   templates.mapping("serviceAccount").mapping("metadata").node("annotations"));
    templates.name_the_rest(path_ + ".template", deployment_->notes);
    pod.name_the_rest(path_ + ".template.pod", deployment_->notes);
    container.name_the_rest(path_ + ".template.connectContainer", deployment_->notes);
  }

  std::string path_;
  Deployment* deployment_;
  std::map<std::string, ConnectKeys> clusters_;
  ConnectKeys worker_;
};

}  // namespace

void read_strimzi_mirror(Mapping resource, bool for_helm, Deployment& deployment) {
  const std::string name = resource.mapping("metadata").text("name");
  StrimziReader{name.empty() ? "KafkaMirrorMaker2" : name, deployment}.read(resource.mapping("spec"),
                                                                            for_helm);
}

}  // namespace twinlog::mirror
