#pragma once

// What a login takes from outside its settings. What is not set reads as empty.

#include <string>

namespace twinlog::login {

std::string variable(const std::string& name, const std::string& otherwise = "");
// The -Dname=value in KAFKA_OPTS that a JVM started by Kafka's scripts would have.
std::string java_property(const std::string& name);
// The text of a file that holds one token, which something else may replace at any time. Throws Error.
std::string read_secret_file(const std::string& path);

}  // namespace twinlog::login
