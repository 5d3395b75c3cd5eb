#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace twinlog::engine {

// The broker key that an environment variable sets, by the rules of Kafka's container image:
// KAFKA_LOG_DIRS is log.dirs, "__" is "_", "___" is "-", and CLUSTER_ID is cluster.id.
// Nothing for other variables, and for those that only steer the JVM.
std::optional<std::string> key_of_variable(std::string_view name);

// The JAAS file that Java options, such as those of KAFKA_OPTS, name.
std::optional<std::string> jaas_file_in(std::string_view java_options);

}  // namespace twinlog::engine
