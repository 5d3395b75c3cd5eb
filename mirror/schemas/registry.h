#pragma once

// A client of the REST API of Confluent's Schema Registry, which others serve too.

#include "common/http/client.h"
#include "mirror/model/settings.h"
#include "mirror/schemas/catalog.h"

namespace twinlog::mirror {

// Each call tries the addresses in turn. It throws ErrorKind::retriable if the registry is down or busy, and
// otherwise Error with the registry's own words.
class Registry {
 public:
  static constexpr std::size_t most_versions = 200'000;

  explicit Registry(RegistrySettings settings);

  [[nodiscard]] const std::string& alias() const { return settings_.alias; }

  // The default context, with the versions that are softly deleted.
  Task<Catalog> read_catalog();
  // Nothing if there is none. Its `place` is not set.
  Task<std::optional<Schema>> schema_with(SchemaId id);
  // Also if it is softly deleted.
  Task<Schema> schema_at(SubjectVersion place);
  // Gives it its own id and version if `imports`. Returns the id in the response.
  Task<SchemaId> add(Schema schema, bool imports);
  Task<> delete_softly(SubjectVersion place);

  // An empty subject is the whole registry. An empty value is one that the subject does not have itself.
  Task<std::string> mode(std::string subject);
  Task<> set_mode(std::string subject, std::string mode);
  Task<std::string> compatibility(std::string subject);
  Task<> set_compatibility(std::string subject, std::string level);

 private:
  struct Reply {
    int status = 0;
    Json body;
  };

  // Returns a failure whose status is `expected`.
  Task<Reply> call(std::string method, std::string path, Json body = {}, int expected = 0);
  Task<http::Response> send(http::Request request, const std::string& path);
  Task<Catalog> list(bool with_deleted);

  RegistrySettings settings_;
  http::Client client_;
  std::size_t url_ = 0;  // The last that responded.
};

}  // namespace twinlog::mirror
