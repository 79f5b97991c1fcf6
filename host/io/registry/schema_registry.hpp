// A client of Confluent's schema registry, for Avro schemas.
#pragma once

#include "host/io/common/streaming.hpp"
#include "host/io/registry/http.hpp"

namespace tenon::detail {

/// The start of the names of those of a topic's settings that are not librdkafka's.
inline constexpr std::string_view registry_settings = "schema.registry.";

/// While the registry is away, it tries again, within the topic's patience.
class SchemaRegistry {
 public:
  SchemaRegistry(const Topic& topic, Notice notify, std::stop_token stop);

  /// Empty if there is no such subject.
  std::string latest(const std::string& subject);
  /// An id that it lacks is bad data, and any other failure is not.
  std::string schema_of(std::uint32_t id);

 private:
  /// Empty if there is nothing at that path.
  std::string schema_at(const std::string& path);
  HttpResponse answer_to(const std::string& path);

  HttpRequest request_;
  std::chrono::milliseconds patience_;
  bool has_answered_ = false;
  Notice notify_;
  std::stop_token stop_;
  std::map<std::uint32_t, std::string> known_;
};

}  // namespace tenon::detail
