#include "host/io/registry/schema_registry.hpp"

#include <thread>

#include "host/io/json/json.hpp"

namespace tenon::detail {

SchemaRegistry::SchemaRegistry(const Topic& topic, Notice notify, std::stop_token stop)
    : request_{topic.schema_registry, {}, {}, std::chrono::seconds(10)},
      patience_(topic.patience),
      notify_(std::move(notify)),
      stop_(std::move(stop)) {
  std::string& url = request_.url;
  require_call((url.starts_with("http://") || url.starts_with("https://")) &&
                   url.find_first_of("@?#") == std::string::npos,
               option("schema_registry") + " is http://HOST:PORT or https://HOST:PORT" +
                   advice("Credentials go in ") + option("settings"));
  url.erase(url.find_last_not_of('/') + 1);
  const std::map<std::string_view, std::string*> targets = {
      {"basic.auth.user.info", &request_.user_and_password},
      {"ssl.ca.location", &request_.certificates}};
  for (const auto& [name, value] : topic.settings) {
    if (!name.starts_with(registry_settings)) continue;
    const auto target = targets.find(std::string_view(name).substr(registry_settings.size()));
    require_call(target != targets.end(), "the Kafka setting " + quote(name) + " is unknown");
    *target->second = value;
  }
}

HttpResponse SchemaRegistry::answer_to(const std::string& path) {
  using namespace std::chrono_literals;
  HttpRequest request = request_;
  request.url += path;
  const auto start = std::chrono::steady_clock::now();
  for (bool is_first = true;; is_first = false, std::this_thread::sleep_for(300ms)) {
    HttpResponse response = http_get(request);
    if (response.status != 0 && response.status != 429 && response.status < 500) {
      has_answered_ = true;
      return response;
    }
    const std::string why = response.status == 0
                                ? response.body
                                : "it answers with status " + std::to_string(response.status);
    if (stop_.stop_requested()) throw Error(ErrorKind::cancelled, "the run was stopped");
    if (std::chrono::steady_clock::now() - start >
        (has_answered_ ? patience_ : first_patience(patience_)))
      throw Error(ErrorKind::io, file_name(request_.url) + ": " + why + ", and " +
                                     option("patience") + " has run out");
    if (is_first) notify_(request_.url + ": " + why + ". Trying again");
  }
}

std::string SchemaRegistry::schema_at(const std::string& path) {
  const HttpResponse response = answer_to(path);
  const auto failure = [&](const Message& why) {
    return Error(ErrorKind::io, file_name(request_.url + path) + ": " + why);
  };
  if (response.status == 401 || response.status == 403) {
    throw failure("access is refused" + advice("Set schema.registry.basic.auth.user.info in ") +
                  option("settings"));
  }
  Json answer;
  try {
    answer = Json::parse(response.body);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): reported below
  }
  // A plain 404 is from another server, or a wrong path.
  if (response.status == 404 && answer["error_code"].integer().value_or(0) / 100 == 404) return "";
  if (response.status != 200 || answer["schema"].text.empty())
    throw failure("its answer, with status " + std::to_string(response.status) +
                  ", is not a schema registry's");
  if (const Json& kind = answer["schemaType"]; kind && kind.text != "AVRO")
    throw failure("the schema is " + quote(kind.text) + ", and only Avro can be read");
  if (!answer["references"].items.empty())
    throw failure("the schema refers to others, which cannot be read");
  return answer["schema"].text;
}

std::string SchemaRegistry::latest(const std::string& subject) {
  return schema_at("/subjects/" + subject + "/versions/latest");
}

std::string SchemaRegistry::schema_of(std::uint32_t id) {
  if (!known_.contains(id)) known_.emplace(id, schema_at("/schemas/ids/" + std::to_string(id)));
  if (known_[id].empty())
    throw Error(ErrorKind::bad_data, "the schema registry has no id " + std::to_string(id));
  return known_[id];
}

}  // namespace tenon::detail
