// Each partition is fetched by itself, with no consumer group: offsets live in the checkpoint.
#include <arrow/builder.h>
#include <arrow/table.h>

#include <deque>

#include "host/base/limits.hpp"
#include "host/column/byte_strings.hpp"
#include "host/column/convert.hpp"
#include "host/column/gather.hpp"
#include "host/column/text.hpp"
#include "host/io/kafka/client.hpp"
#include "host/io/kafka/topic_formats.hpp"

namespace tenon::detail {
namespace {

using KafkaMessage = KafkaOwned<rd_kafka_message_t, rd_kafka_message_destroy>;
using KafkaMessages = std::span<const KafkaMessage>;

std::optional<std::string_view> bytes_of(const void* start, std::size_t size) {
  return start ? std::optional(std::string_view(static_cast<const char*>(start), size))
               : std::nullopt;
}

template <class Builder, class Of>
ArrayPtr column_from(KafkaMessages messages, Builder builder, Of of) {
  for (const KafkaMessage& message : messages) {
    const std::optional value = of(*message);
    check(value ? builder.Append(*value) : builder.AppendNull());
  }
  return unwrap(builder.Finish());
}

ArrayPtr keys_of(KafkaMessages messages) {
  return column_from(messages, arrow::BinaryBuilder(),
                     [](auto& message) { return bytes_of(message.key, message.key_len); });
}

ArrayPtr partitions_of(KafkaMessages messages) {
  return column_from(messages, arrow::Int32Builder(),
                     [](auto& message) { return message.partition; });
}

ArrayPtr times_of(KafkaMessages messages) {
  return column_from(messages, arrow::Int64Builder(), [](auto& message) {
    const std::int64_t time = rd_kafka_message_timestamp(&message, nullptr);
    return time == -1 ? std::nullopt : std::optional(time);
  });
}

/// The digest is stored in checkpoints. It leaves out the time, which a mirror of the topic may
/// change.
Position position_after(const rd_kafka_message_t& message) {
  return {message.offset + 1, 1 | XXH3_64bits_withSeed(message.payload, message.len,
                                                       XXH3_64bits(message.key, message.key_len))};
}

/// librdkafka fetches again by itself after these.
bool is_passing(rd_kafka_resp_err_t code) {
  constexpr std::array passing = {RD_KAFKA_RESP_ERR__TRANSPORT,
                                  RD_KAFKA_RESP_ERR__TIMED_OUT,
                                  RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE,
                                  RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
                                  RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT,
                                  RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE,
                                  RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE,
                                  RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION,
                                  RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR,
                                  RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH,
                                  RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH,
                                  RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE};
  return std::ranges::count(passing, code) > 0;
}

class TopicReader final : public Partitions {
 public:
  TopicReader(const Topic& topic, const TopicUse& use)
      : topic_(topic),
        use_(use),
        client_(RD_KAFKA_CONSUMER, topic,
                {{"queued.max.messages.kbytes", "4096"}, {"fetch.wait.max.ms", "100"}},
                {{"enable.partition.eof", "true"},
                 {"auto.offset.reset", "error"},
                 {"enable.auto.commit", "false"}},
                use.notify, use.stop),
        formats_(topic, use),
        partitions_(client_.partitions()) {
    Offsets firsts;
    client_.persist([&] { return client_.list_offsets(RD_KAFKA_OFFSET_BEGINNING, firsts); });
    client_.persist([&] { return client_.list_offsets(RD_KAFKA_OFFSET_END, ends_); });
    for (std::size_t i = 0; i < partitions_.size(); ++i) {
      partitions_[i].first = firsts[i];
      partitions_[i].end = ends_[i];
    }
    format_ = formats_.avro ? *formats_.avro : json_values(json_schema(), topic.columns != nullptr);
    arrow::FieldVector fields = format_.schema->fields();
    for (auto& field : fields) field = field->WithNullable(true);
    fields.insert(
        fields.end(),
        {arrow::field("_key", formats_.key_type()),
         arrow::field("_time", arrow::timestamp(arrow::TimeUnit::MILLI, "UTC")),
         arrow::field("_partition", arrow::int32()), arrow::field("_tombstone", arrow::boolean())});
    schema_ = arrow::schema(std::move(fields), formats_.kept->size() > 0 ? formats_.kept : nullptr);
  }

  bool ends_in_tombstones() const override { return true; }
  bool is_live() const override { return !topic_.stop_at_end; }
  Input input() const override {
    return Source::as_input(
        stream_source(unwrap(arrow::RecordBatchReader::Make({}, schema_)), topic_.address));
  }

  Positions start(Source& /*checked*/, const ScanRequest& request, const Positions& saved,
                  const Workers& /*workers*/) override {
    request_ = request;
    if (saved.size() > partitions_.size())
      throw client_.failure("it has fewer partitions than the checkpoint");
    Positions positions = saved;
    for (int i = 0; Partition & own : partitions_) {
      if (i >= std::ssize(saved))
        positions.push_back({topic_.from_end && saved.empty() ? own.end : own.first});
      const auto [offset, digest] = own.resumes_at = positions[i];
      if (offset < own.first || offset > own.end)
        throw client_.failure("partition " + std::to_string(i) + " no longer has offset " +
                              std::to_string(offset) + ", where the checkpoint left off");
      // The last record is read again, to see that the partition is still the same one.
      begin(i++, digest != 0 && offset > own.first ? offset - 1 : offset);
    }
    return positions;
  }

  Positions added() override {
    using namespace std::chrono_literals;
    if (topic_.stop_at_end || KafkaClient::Clock::now() - counted_at_ < 2s) return {};
    Offsets firsts;
    const bool has_more = !client_.describe_topic() &&
                          client_.partitions() > std::ssize(partitions_) &&
                          !client_.list_offsets(RD_KAFKA_OFFSET_BEGINNING, firsts) &&
                          !client_.list_offsets(RD_KAFKA_OFFSET_END, ends_);
    counted_at_ = KafkaClient::Clock::now();
    Positions positions;
    for (auto i = static_cast<int>(partitions_.size()); has_more && i < std::ssize(firsts); ++i) {
      use_.notify(topic_.address + " has a new partition, " + std::to_string(i));
      partitions_.emplace_back().end = ends_[i];
      begin(i, positions.emplace_back(Position{firsts[i]}).offset);
    }
    return positions;
  }

  std::optional<std::int64_t> end_of(int partition) const override {
    if (topic_.stop_at_end) return partitions_[partition].end;
    std::int64_t first = 0;
    std::int64_t end = 0;  // as of the last fetch
    rd_kafka_get_watermark_offsets(client_.handle(), client_.topic_name(), partition, &first, &end);
    return std::max(end, ends_[partition]);
  }

  Fetched fetch(int partition) override {
    Partition& own = partitions_[partition];
    if (own.decoded.empty())
      decode(receive(partition, {request_.batch_rows, request_.batch_bytes}, topic_.stop_at_end, 0),
             own);
    if (!own.decoded.empty()) {
      Fetched next = std::move(own.decoded.front());
      own.decoded.pop_front();
      return next;
    }
    if (topic_.stop_at_end)
      return {own.reached_end ? Fetched::Kind::ended : Fetched::Kind::lagging};
    const auto now = KafkaClient::Clock::now();
    if (!own.is_caught_up || client_.is_cut_off()) own.busy_at = now;
    const bool is_idle =
        now - own.busy_at > topic_.idle && knows_ends() && ends_[partition] <= own.next;
    return {is_idle ? Fetched::Kind::idle : Fetched::Kind::lagging};
  }

 private:
  static constexpr int own_columns = 4;

  struct Partition {
    std::int64_t first = 0;
    std::int64_t end = 0;   // as the run began
    std::int64_t next = 0;  // to be received
    Position resumes_at;
    std::optional<KafkaClient::Clock::time_point> failing_since;
    std::shared_ptr<void> consuming;
    bool reached_end = false;
    bool is_caught_up = false;
    KafkaClient::Clock::time_point busy_at = KafkaClient::Clock::now();
    std::deque<Fetched> decoded;
  };

  /// A partition whose leader is being elected is silent too. So only one whose leader has lately
  /// given its end counts as idle.
  bool knows_ends() {
    using namespace std::chrono_literals;
    const auto start = KafkaClient::Clock::now();
    if (start < ask_again_at_) return !unanswered_since_;
    const rd_kafka_resp_err_t code = client_.list_offsets(RD_KAFKA_OFFSET_END, ends_);
    const auto now = KafkaClient::Clock::now();
    if (code) {
      ask_again_at_ = now + 100ms;
      unanswered_since_ = unanswered_since_.value_or(start);
      client_.endure(std::string("a partition's leader does not answer: ") + rd_kafka_err2str(code),
                     *unanswered_since_);
      return false;
    }
    // Asking holds the join up, so a distant broker is asked less often.
    ask_again_at_ = now + std::max<KafkaClient::Clock::duration>(
                              100ms, unanswered_since_ ? 0s : 5 * (now - start));
    unanswered_since_.reset();
    return true;
  }

  void begin(int partition, std::int64_t offset) {
    if (rd_kafka_consume_start(client_.topic(), partition, offset) != 0)
      throw client_.failure(rd_kafka_err2str(rd_kafka_last_error()));
    Partition& own = partitions_[partition];
    own.consuming = {client_.topic(), [partition](rd_kafka_topic_t* topic) {
                       rd_kafka_consume_stop(topic, partition);
                     }};
    own.next = offset;
    own.is_caught_up = own.reached_end = offset >= own.end;
    own.busy_at = KafkaClient::Clock::now();
  }

  std::vector<KafkaMessage> receive(int partition, BlockSize most, bool stops_at_end, int wait_ms) {
    Partition& own = partitions_[partition];
    std::vector<KafkaMessage> messages;
    for (BlockSize size{0, 0}; !size.reaches(most) && !(stops_at_end && own.reached_end);) {
      KafkaMessage message(rd_kafka_consume(client_.topic(), partition, wait_ms));
      if (!message) break;
      own.is_caught_up = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
      if (message->err && !own.is_caught_up) {
        const std::string why = "partition " + std::to_string(partition) + ": " +
                                rd_kafka_message_errstr(message.get());
        if (!is_passing(message->err)) throw client_.failure(why);
        own.failing_since = own.failing_since.value_or(KafkaClient::Clock::now());
        client_.endure(why, *own.failing_since);
        break;
      }
      own.failing_since.reset();
      own.next = message->offset + (own.is_caught_up ? 0 : 1);
      own.reached_end = own.is_caught_up || message->offset + 1 >= own.end;
      if (own.is_caught_up || (stops_at_end && message->offset >= own.end)) continue;
      if (message->offset < own.resumes_at.offset) {
        require_same_record(*message, own.resumes_at);
        continue;
      }
      own.busy_at = KafkaClient::Clock::now();
      size = {size.rows + 1, size.bytes + static_cast<std::int64_t>(message->len)};
      messages.push_back(std::move(message));
    }
    if (messages.empty()) client_.poll();
    return messages;
  }

  void require_same_record(const rd_kafka_message_t& message, const Position& saved) const {
    if (position_after(message).digest == saved.digest) return;
    throw client_.failure("partition " + std::to_string(message.partition) +
                          " has another record at offset " + std::to_string(message.offset) +
                          " than the checkpoint saw, so the topic was made again or cut back. "
                          "Start with a new checkpoint and output");
  }

  SchemaPtr json_schema() {
    if (topic_.columns) return topic_.columns;
    if (const SchemaPtr& known = use_.known_schema; known && known->num_fields() >= own_columns)
      return arrow::schema(
          arrow::FieldVector(known->fields().begin(), known->fields().end() - own_columns));
    constexpr std::int64_t sampled = 1000;
    for (int i = 0; i < std::ssize(partitions_); ++i) begin(i, partitions_[i].first);
    std::vector<KafkaMessage> sample;
    for (int i = 0; i < std::ssize(partitions_); ++i) {
      const std::int64_t wanted = std::ssize(sample) + sampled;
      while (std::ssize(sample) < wanted && !partitions_[i].reached_end) {
        client_.persist([&] {
          auto more = receive(i, {wanted - std::ssize(sample), 1 << 24}, true, 100);
          std::ranges::move(more, std::back_inserter(sample));
          return more.empty() && !partitions_[i].reached_end ? RD_KAFKA_RESP_ERR__TIMED_OUT
                                                             : RD_KAFKA_RESP_ERR_NO_ERROR;
        });
      }
    }
    const SchemaPtr guessed = guess_json_schema(values_in(sample), topic_.types);
    sample.clear();
    for (Partition& own : partitions_) own.consuming = nullptr;
    if (guessed) return guessed;
    throw Error(ErrorKind::wrong_call, topic_.address +
                                           " has no JSON object to tell its columns by" +
                                           advice("Give them with ") + option("columns"));
  }

  static std::vector<std::string_view> values_in(KafkaMessages messages) {
    std::vector<std::string_view> values;
    for (const KafkaMessage& message : messages) {
      if (const auto value = bytes_of(message->payload, message->len)) values.push_back(*value);
    }
    return values;
  }

  /// Halving finds the records that are wrong, and keeps them in their place.
  void decode(KafkaMessages messages, Partition& own) {
    if (messages.empty()) return;
    try {
      Fetched good{Fetched::Kind::records,
                   unwrap(rows_of(messages)->SelectColumns(request_.columns))};
      for (const KafkaMessage& message : messages)
        good.positions.push_back(position_after(*message));
      good.message_times = times_of(messages);
      own.decoded.push_back(std::move(good));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::io || error.kind() == ErrorKind::cancelled)
        throw;  // the registry's
      if (messages.size() == 1)
        return own.decoded.push_back(dead_letter(messages, error.message()));
      decode(messages.first(messages.size() / 2), own);
      decode(messages.subspan(messages.size() / 2), own);
    }
  }

  BatchPtr rows_of(KafkaMessages messages) {
    const std::vector<std::string_view> values = values_in(messages);
    arrow::ArrayVector arrays = format_.decode(values)->columns();
    if (values.size() < messages.size()) {
      if (!use_.can_follow_tombstones)
        throw Error(ErrorKind::bad_data,
                    "a tombstone has only its _key and _time, and the table goes by other "
                    "columns. Give " +
                        option("left_key", "_key") + " or " + option("right_key", "_key") +
                        ", or join a versioned table on those two");
      std::vector<Row> places;
      for (Row next = 0; const KafkaMessage& message : messages)
        places.push_back(message->payload ? next++ : no_row);
      const GatherMap picks = GatherMap::of(places);
      for (ArrayPtr& array : arrays) array = gather(array, picks);
    }
    arrays.push_back(
        with_error_context("its key", [&] { return formats_.keys(keys_of(messages)); }));
    arrays.push_back(
        cast(times_of(messages), schema_->field(static_cast<int>(arrays.size()))->type()));
    arrays.push_back(partitions_of(messages));
    arrays.push_back(column_from(messages, arrow::BooleanBuilder(),
                                 [](auto& message) { return message.payload == nullptr; }));
    return arrow::RecordBatch::Make(schema_, std::ssize(messages), std::move(arrays));
  }

  Fetched dead_letter(KafkaMessages one, const Message& fault) const {
    const Message why = fault.without(Message::Kind::position);  // a value is no file
    const auto text = [&](const std::string& value) {
      return cast(to_text(column_from(one, arrow::BinaryBuilder(), [&](auto&) { return value; })),
                  arrow::utf8());
    };
    const arrow::ArrayVector arrays = {
        text(client_.topic_name()),
        partitions_of(one),
        column_from(one, arrow::Int64Builder(), [](auto& message) { return message.offset; }),
        keys_of(one),
        column_from(one, arrow::BinaryBuilder(),
                    [](auto& message) { return bytes_of(message.payload, message.len); }),
        text(why.text())};
    return {Fetched::Kind::undecodable,
            arrow::RecordBatch::Make(dead_letter_schema(), 1, arrays),
            {position_after(*one[0])},
            topic_.address + ", partition " + std::to_string(one[0]->partition) + ", offset " +
                std::to_string(one[0]->offset) + ": " + why};
  }

  Topic topic_;
  TopicUse use_;
  KafkaClient client_;
  TopicFormats formats_;
  std::vector<Partition> partitions_;
  Offsets ends_;  // as the leaders last gave them
  KafkaClient::Clock::time_point ask_again_at_;
  KafkaClient::Clock::time_point counted_at_ = KafkaClient::Clock::now();
  std::optional<KafkaClient::Clock::time_point> unanswered_since_;
  ValueFormat format_;
  SchemaPtr schema_;
  ScanRequest request_;
};

}  // namespace

std::unique_ptr<Partitions> topic_partitions(const Topic& topic, const TopicUse& use) {
  return std::make_unique<TopicReader>(topic, use);
}

}  // namespace tenon::detail
