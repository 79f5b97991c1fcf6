#pragma once

#include <librdkafka/rdkafka.h>

#include "host/io/common/streaming.hpp"

namespace tenon::detail {

template <class Handle, void (*Destroy)(Handle*)>
using KafkaOwned = std::unique_ptr<Handle, std::integral_constant<decltype(Destroy), Destroy>>;

using PartitionList =
    KafkaOwned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

/// A connection for one topic. librdkafka retries by itself; this reports an outage, and gives up
/// after the topic's patience. Its callbacks run only in `poll`.
class KafkaClient {
 public:
  using Clock = std::chrono::steady_clock;
  using Settings = std::map<std::string, std::string>;
  static constexpr int short_wait_ms = 500;

  /// The topic's own settings override `usual` ones, but not `needed` ones.
  KafkaClient(rd_kafka_type_t type, const Topic& topic, Settings usual, const Settings& needed,
              Notice notify, std::stop_token stop);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;
  ~KafkaClient() = default;

  rd_kafka_t* handle() const { return handle_.get(); }
  rd_kafka_topic_t* topic() const { return topic_.get(); }
  const char* topic_name() const { return rd_kafka_topic_name(topic()); }
  const std::string& address() const { return given_.address; }
  /// As the brokers last said.
  int partitions() const { return partitions_; }
  /// Asks them again.
  rd_kafka_resp_err_t describe_topic();

  /// Throws on a fatal error, or the end of its patience.
  void poll(int milliseconds = 0);
  /// Why a message was lost, if one was since the last call.
  std::string take_undelivered() { return std::exchange(undelivered_, {}); }
  /// Tells of a fault that has lasted `since` then, and throws once that is too long.
  void endure(const std::string& why, Clock::time_point since);
  /// Asks the leaders for each partition's first offset, or its end.
  rd_kafka_resp_err_t list_offsets(std::int64_t which, Offsets& offsets);
  bool is_cut_off() const { return cut_off_since_.has_value(); }
  /// Calls `attempt` until it returns no error, or one that `is_final`.
  rd_kafka_resp_err_t persist(const std::function<rd_kafka_resp_err_t()>& attempt,
                              const std::function<bool(rd_kafka_resp_err_t)>& is_final = nullptr);
  Error failure(const std::string& why) const;

 private:
  void connect(rd_kafka_type_t type, const Settings& settings);
  Error out_of_patience(const std::string& why) const;
  /// Gives `request` its time in milliseconds, which grows for a distant broker.
  rd_kafka_resp_err_t ask(const std::function<rd_kafka_resp_err_t(int)>& request);
  void on_error(rd_kafka_resp_err_t code, const std::string& reason);
  std::string without_secrets(std::string text) const;

  Topic given_;
  Notice notify_;
  std::stop_token stop_;
  int partitions_ = 0;
  std::string trouble_;  // not yet reported
  std::string last_trouble_;
  std::string fatal_;
  std::string undelivered_;
  int request_ms_ = short_wait_ms;
  Clock::time_point reported_;
  Clock::time_point asked_;
  std::optional<Clock::time_point> cut_off_since_;
  KafkaOwned<rd_kafka_t, rd_kafka_destroy> handle_;
  KafkaOwned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
};

}  // namespace tenon::detail
