// An epoch is one transaction, which also commits the epoch's number as a consumer group's offset.
// After a crash, that offset says which of two checkpoints the topic agrees with. A transaction
// that the broker fails is aborted, and sent again from a log of its messages. A producer has one
// transaction at a time, so from a seal to its commit the next epoch's messages wait in another
// log.
#include <arrow/array/array_nested.h>

#include <unordered_map>

#include "host/column/text.hpp"
#include "host/io/kafka/client.hpp"
#include "host/io/kafka/message_log.hpp"

namespace tenon::detail {
namespace {

using MessageKey = std::optional<std::string>;

/// One column is its text, and several are a JSON array of theirs.
MessageKey message_key(std::span<const ArrayPtr> parts, std::int64_t row) {
  const auto text = [&](const ArrayPtr& part) {
    return static_cast<const arrow::LargeStringArray&>(*part)[row];
  };
  if (parts.empty()) return {};
  if (parts.size() == 1) return MessageKey(text(parts[0]));
  std::string list;
  for (const ArrayPtr& part : parts) {
    list += list.empty() ? '[' : ',';
    text(part) ? append_json_string(list, *text(part)) : void(list += "null");
  }
  return list + ']';
}

class TopicWriter final : public RowSink {
 public:
  TopicWriter(const Topic& topic, MessageShape shape, std::optional<Transactions> transactions,
              Notice notify, std::stop_token stop)
      : topic_(topic),
        shape_(shape),
        transactions_(std::move(transactions)),
        notify_(std::move(notify)),
        stop_(std::move(stop)) {
    connect(true);
    if (!transactions_ ||
        transact([&] { return rd_kafka_init_transactions(client_->handle(), wait_ms); }))
      return;
    notify_(topic.address +
            ": the broker has no transactions, so after a crash some rows may come twice");
    transactions_.reset();
    connect(false);
  }
  TopicWriter(const TopicWriter&) = delete;
  TopicWriter& operator=(const TopicWriter&) = delete;
  /// An open transaction would hold the topic's readers back until it timed out.
  ~TopicWriter() override {
    if (log_) rd_kafka_error_destroy(rd_kafka_abort_transaction(client_->handle(), wait_ms));
  }

  void write(const BatchPtr& rows) override {
    const std::span<const ArrayPtr> columns = rows->columns();
    const Text values = to_json(std::make_shared<arrow::StructArray>(
        arrow::struct_(arrow::FieldVector(rows->schema()->fields().begin(),
                                          rows->schema()->fields().begin() + shape_.values)),
        rows->num_rows(), arrow::ArrayVector(columns.begin(), columns.begin() + shape_.values)));
    const arrow::Int64Array times(latest_message_times(*rows, shape_.values)->data());
    for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
      const std::int64_t time = std::max<std::int64_t>(times[row].value_or(0), 0);
      MessageKey key = message_key(columns.subspan(shape_.values, shape_.keys), row);
      if (shape_.is_changelog && !key)
        key = "null";  // a compacted topic takes no message without one
      if (shape_.is_changelog &&
          static_cast<const arrow::StringArray&>(*columns.back()).GetView(row) == "-") {
        if (std::exchange(after_upsert_, false)) send_tombstones();
        leaving_[*key] = time;
        continue;
      }
      if (shape_.is_changelog) leaving_.erase(*key);
      after_upsert_ = true;
      send({key, values->GetView(row), time});
    }
    poll();
  }

  void pause() override {
    send_tombstones();
    poll();
  }

  void seal(std::uint64_t /*epoch*/) override {
    finish();
    if (transactions_) next_epoch_ = std::make_unique<MessageLog>(transactions_->temp_dir);
  }

  void commit(std::uint64_t epoch) override {
    constexpr int most_tries = 5;
    for (int tries = 1; log_ && !try_commit(epoch); ++tries) {
      if (tries == most_tries) throw client_->failure(spoilt_);
      send_again();
    }
    log_.reset();
    if (const auto waiting = std::exchange(next_epoch_, nullptr))
      waiting->replay(std::bind_front(&TopicWriter::send, this));
  }

  bool has_committed(std::uint64_t epoch) override {
    if (!transactions_) return false;
    KafkaClient reader(RD_KAFKA_CONSUMER, topic_, {},
                       {{"group.id", transactions_->id}, {"enable.auto.commit", "false"}}, notify_,
                       stop_);
    const PartitionList mark = first_partition();
    reader.persist([&] {
      const auto code = rd_kafka_committed(reader.handle(), mark.get(), wait_ms);
      return code ? code : mark->elems->err;
    });
    return std::cmp_equal(mark->elems->offset, epoch);
  }

  void finish() override {
    send_tombstones();
    flush();
  }

 private:
  static constexpr int wait_ms = 5000;

  void flush() {
    // What is left of a spoilt transaction is never sent, and goes only with the abort.
    client_->persist([&] {
      const auto code = rd_kafka_flush(client_->handle(), KafkaClient::short_wait_ms);
      poll();
      return spoilt_.empty() ? code : RD_KAFKA_RESP_ERR_NO_ERROR;
    });
  }

  void poll() {
    client_->poll();
    const std::string lost = client_->take_undelivered();
    if (!lost.empty() && !log_) throw client_->failure(lost);
    if (spoilt_.empty()) spoilt_ = lost;
  }

  /// False if the transaction is spoilt.
  bool try_commit(std::uint64_t epoch) {
    const PartitionList mark = first_partition();
    mark->elems->offset = static_cast<std::int64_t>(epoch);
    const KafkaOwned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy>
        group(rd_kafka_consumer_group_metadata_new(transactions_->id.c_str()));
    const auto step = [&](const std::function<rd_kafka_error_t*()>& call) {
      if (spoilt_.empty() && !transact(call))
        throw client_->failure("the broker no longer has transactions");
    };
    step([&] {
      return rd_kafka_send_offsets_to_transaction(client_->handle(), mark.get(), group.get(),
                                                  wait_ms);
    });
    step([&] { return rd_kafka_commit_transaction(client_->handle(), wait_ms); });
    return spoilt_.empty();
  }

  void send_again() {
    notify_(topic_.address + ": " + spoilt_ + ". The transaction is aborted, and sent again");
    transact([&] { return rd_kafka_abort_transaction(client_->handle(), wait_ms); });
    poll();
    spoilt_.clear();
    transact([&] { return rd_kafka_begin_transaction(client_->handle()); });
    log_->replay(std::bind_front(&TopicWriter::produce, this));
    flush();
  }

  void connect(bool idempotent) {
    KafkaClient::Settings usual = {{"partitioner", "murmur2_random"}};  // as Java's clients do
    // Either keeps rows in order when a request is sent again.
    usual.insert(idempotent ? std::pair("enable.idempotence", "true")
                            : std::pair("max.in.flight", "1"));
    KafkaClient::Settings needed;
    if (transactions_) {
      needed["transactional.id"] = transactions_->id;
      usual["transaction.timeout.ms"] =
          std::to_string((transactions_->length + std::chrono::minutes(5)).count());
    }
    client_.emplace(RD_KAFKA_PRODUCER, topic_, usual, needed, notify_, stop_);
  }

  PartitionList first_partition() const {
    PartitionList list(rd_kafka_topic_partition_list_new(1));
    rd_kafka_topic_partition_list_add(list.get(), client_->topic_name(), 0);
    return list;
  }

  /// False if the broker cannot.
  bool transact(const std::function<rd_kafka_error_t*()>& step) {
    KafkaOwned<rd_kafka_error_t, rd_kafka_error_destroy> error;
    const auto attempt = [&] {
      error.reset(step());
      return rd_kafka_error_code(error.get());
    };
    const auto code =
        client_->persist(attempt, [&](auto) { return !rd_kafka_error_is_retriable(error.get()); });
    if (code && log_ && rd_kafka_error_txn_requires_abort(error.get())) {
      spoilt_ = rd_kafka_error_string(error.get());
      return true;
    }
    if (code && code != RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE)
      throw client_->failure(rd_kafka_error_string(error.get()));
    return !code;
  }

  void begin() {
    if (!transactions_ || log_) return;
    transact([&] { return rd_kafka_begin_transaction(client_->handle()); });
    log_.emplace(transactions_->temp_dir);
  }

  /// A row that leaves and enters again in one change is a plain upsert, so tombstones wait.
  void send_tombstones() {
    for (const auto& [key, time] : std::exchange(leaving_, {})) send({key, {}, time});
  }

  void send(const MessageLog::Entry& message) {
    if (next_epoch_) return next_epoch_->append(message);
    begin();
    if (log_) log_->append(message);
    produce(message);
  }

  void produce(const MessageLog::Entry& message) {
    if (!spoilt_.empty()) return;
    const auto start_of = [](MessageLog::Part part) {
      return part ? const_cast<char*>(part->data()) : nullptr;
    };
    const auto attempt = [&] {
      return rd_kafka_producev(client_->handle(), RD_KAFKA_VTYPE_RKT, client_->topic(),
                               RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY,
                               start_of(message.key), message.key.value_or("").size(),
                               RD_KAFKA_VTYPE_VALUE, start_of(message.value),
                               message.value.value_or("").size(), RD_KAFKA_VTYPE_TIMESTAMP,
                               message.time, RD_KAFKA_VTYPE_END);
    };
    const auto code =
        client_->persist(attempt, [](auto why) { return why != RD_KAFKA_RESP_ERR__QUEUE_FULL; });
    if (code == RD_KAFKA_RESP_ERR__STATE && log_) {
      spoilt_ = "the broker failed the transaction";
    } else if (code) {
      throw client_->failure(rd_kafka_err2str(code));
    }
  }

  Topic topic_;
  MessageShape shape_;
  std::optional<Transactions> transactions_;
  Notice notify_;
  std::stop_token stop_;
  std::optional<KafkaClient> client_;
  std::optional<MessageLog> log_;  // of the open transaction
  std::string spoilt_;             // why that must be aborted, if it must
  std::unique_ptr<MessageLog> next_epoch_;
  std::unordered_map<std::string, std::int64_t> leaving_;  // and their times
  bool after_upsert_ = false;
};

}  // namespace

std::unique_ptr<RowSink> topic_sink(const Topic& topic, MessageShape shape,
                                    const std::optional<Transactions>& transactions,
                                    const Notice& notify, const std::stop_token& stop) {
  return std::make_unique<TopicWriter>(topic, shape, transactions, notify, stop);
}

}  // namespace tenon::detail
