#include "host/io/kafka/client.hpp"

#include <array>

#include "host/io/registry/schema_registry.hpp"

namespace tenon::detail {

using namespace std::chrono_literals;

KafkaClient::KafkaClient(rd_kafka_type_t type, const Topic& topic, Settings usual,
                         const Settings& needed, Notice notify, std::stop_token stop)
    : given_(topic), notify_(std::move(notify)), stop_(std::move(stop)) {
  const auto [brokers, topic_called] = parts_of(topic);
  usual.insert({{"client.id", "tenon"},
                {"reconnect.backoff.max.ms", "1000"},
                {"bootstrap.servers", brokers}});
  for (const Settings& more : {given_.settings, needed}) {
    for (const auto& [name, value] : more) usual[name] = value;
  }
  std::erase_if(usual,
                [](const auto& setting) { return setting.first.starts_with(registry_settings); });
  connect(type, usual);
  topic_.reset(rd_kafka_topic_new(handle(), topic_called.c_str(), nullptr));
  if (!topic_) throw failure(rd_kafka_err2str(rd_kafka_last_error()));

  given_.patience = first_patience(topic.patience);
  const auto is_refusal = [](rd_kafka_resp_err_t code) {
    return code > 0 && code != RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
  };
  if (const auto code = persist([this] { return describe_topic(); }, is_refusal))
    throw failure(rd_kafka_err2str(code));
  given_.patience = topic.patience;
}

void KafkaClient::connect(rd_kafka_type_t type, const Settings& settings) {
  KafkaOwned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  std::array<char, 512> why{};
  for (const auto& [name, value] : settings) {
    const auto result =
        rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), why.data(), why.size());
    if (result == RD_KAFKA_CONF_OK) continue;
    throw Error(ErrorKind::wrong_call,
                "the Kafka setting " + quote(name) +
                    (result == RD_KAFKA_CONF_UNKNOWN ? " is unknown"
                                                     : " has a value that librdkafka refuses"));
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t*, int, const char*, const char*) {});
  rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t*, int code, const char* reason, void* self) {
    static_cast<KafkaClient*>(self)->on_error(static_cast<rd_kafka_resp_err_t>(code), reason);
  });
  rd_kafka_conf_set_dr_msg_cb(
      conf.get(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* self) {
        std::string& why = static_cast<KafkaClient*>(self)->undelivered_;
        if (message->err && why.empty())
          why = std::string("a row was not delivered: ") + rd_kafka_err2str(message->err);
      });
  handle_.reset(rd_kafka_new(type, conf.get(), why.data(), why.size()));
  if (!handle_) throw failure(why.data());
  std::ignore = conf.release();  // the handle owns it now
}

rd_kafka_resp_err_t KafkaClient::ask(const std::function<rd_kafka_resp_err_t(int)>& request) {
  constexpr int longest_ms = 8000;
  const auto start = Clock::now();
  const rd_kafka_resp_err_t code = request(request_ms_);
  // The wait ran out, or nearly did.
  if (Clock::now() - start > std::chrono::milliseconds(request_ms_ / 2))
    request_ms_ = std::min(2 * request_ms_, longest_ms);
  return code;
}

rd_kafka_resp_err_t KafkaClient::list_offsets(std::int64_t which, Offsets& offsets) {
  const PartitionList list(rd_kafka_topic_partition_list_new(partitions_));
  for (int i = 0; i < partitions_; ++i)
    rd_kafka_topic_partition_list_add(list.get(), topic_name(), i)->offset = which;
  if (const auto code =
          ask([&](int wait) { return rd_kafka_offsets_for_times(handle(), list.get(), wait); }))
    return code;
  offsets.resize(partitions_);
  for (const rd_kafka_topic_partition_t& one : std::span(list->elems, list->cnt)) {
    if (one.err || one.offset < 0)
      return one.err ? one.err : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    offsets[one.partition] = one.offset;
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

void KafkaClient::endure(const std::string& why, Clock::time_point since) {
  if (Clock::now() - since > given_.patience) throw out_of_patience(why);
  if (trouble_.empty()) trouble_ = why;
  poll();
}

rd_kafka_resp_err_t KafkaClient::describe_topic() {
  const rd_kafka_metadata_t* found = nullptr;
  if (const auto code =
          ask([&](int wait) { return rd_kafka_metadata(handle(), 0, topic(), &found, wait); }))
    return code;
  const KafkaOwned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> owned(found);
  if (std::exchange(cut_off_since_, {})) notify_(address() + ": the brokers are back");
  if (found->topic_cnt != 1) return RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
  partitions_ = std::max(partitions_, found->topics->partition_cnt);
  return found->topics->err;
}

void KafkaClient::on_error(rd_kafka_resp_err_t code, const std::string& reason) {
  if (code == RD_KAFKA_RESP_ERR__FATAL || code == RD_KAFKA_RESP_ERR__AUTHENTICATION)
    fatal_ = reason;
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && !cut_off_since_) cut_off_since_ = Clock::now();
  if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || trouble_.empty()) trouble_ = reason;
}

void KafkaClient::poll(int milliseconds) {
  rd_kafka_poll(handle(), milliseconds);
  if (!fatal_.empty()) throw failure(fatal_);
  if (!trouble_.empty() && (last_trouble_.empty() || Clock::now() - reported_ > 10s)) {
    reported_ = Clock::now();
    last_trouble_ = std::exchange(trouble_, {});
    notify_(address() + ": " + without_secrets(last_trouble_) + ". Trying again");
  }
  if (!cut_off_since_) return;
  if (Clock::now() - *cut_off_since_ > given_.patience) throw out_of_patience("no broker answers");
  if (Clock::now() - asked_ < 200ms) return;
  describe_topic();
  asked_ = Clock::now();
}

rd_kafka_resp_err_t KafkaClient::persist(const std::function<rd_kafka_resp_err_t()>& attempt,
                                         const std::function<bool(rd_kafka_resp_err_t)>& is_final) {
  for (const auto start = Clock::now();; poll(20)) {
    const rd_kafka_resp_err_t code = attempt();
    if (!code || (is_final && is_final(code))) return code;
    if (stop_.stop_requested()) throw Error(ErrorKind::cancelled, "the run was stopped");
    if (Clock::now() - start > given_.patience) throw out_of_patience(rd_kafka_err2str(code));
  }
}

Error KafkaClient::out_of_patience(const std::string& why) const {
  return {ErrorKind::io, failure(why).message() + ", and " + option("patience") + " has run out. " +
                             without_secrets(last_trouble_)};
}

Error KafkaClient::failure(const std::string& why) const {
  return {ErrorKind::io, file_name(address()) + ": " + without_secrets(why)};
}

std::string KafkaClient::without_secrets(std::string text) const {
  for (const auto& [name, value] : given_.settings) {
    const auto in_name = [&](const char* word) { return name.find(word) != std::string::npos; };
    if (value.empty() ||
        std::ranges::none_of(std::array{"password", "secret", "pem", "config", "user"}, in_name))
      continue;
    for (std::size_t at = 0; (at = text.find(value, at)) != std::string::npos; at += 3)
      text.replace(at, value.size(), "***");
  }
  return text;
}

}  // namespace tenon::detail
