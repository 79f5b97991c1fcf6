// A stream's ends: where its records come from, and where its rows go.
#pragma once

#include "host/exec/plan/source.hpp"
#include "tenon/stream.hpp"

namespace tenon::detail {

using Offsets = std::vector<std::int64_t>;

/// How far a partition has been read.
struct Position {
  std::int64_t offset = 0;   ///< of its next record
  std::uint64_t digest = 0;  ///< of the one before, to know the partition again by; 0 if unknown
};
using Positions = std::vector<Position>;

/// Whether rows are taken back as well as added: for two tables, or a table whose unmatched rows
/// are kept.
inline bool is_changelog(How how, bool left_is_stream, bool right_is_stream) {
  const auto keeps = [how](How side) { return how == side || how == How::full; };
  return (!left_is_stream && (!right_is_stream || keeps(How::left))) ||
         (!right_is_stream && keeps(How::right));
}

inline constexpr std::string_view topic_scheme = "kafka://";
inline bool is_topic(std::string_view name) { return name.starts_with(topic_scheme); }

/// A topic's brokers and its name. The error does not show the address, which may hold a password.
inline std::pair<std::string, std::string> parts_of(const Topic& topic) {
  const std::string& address = topic.address;
  const std::size_t slash = address.find('/', topic_scheme.size());
  require_call(
      is_topic(address) && address.find_first_of("@?") == std::string::npos &&
          slash > topic_scheme.size() && slash < address.size() - 1,
      "a topic is kafka://HOST:PORT/TOPIC" + advice("Credentials go in ") + option("settings"));
  return {address.substr(topic_scheme.size(), slash - topic_scheme.size()),
          address.substr(slash + 1)};
}

/// An address that has never answered is more likely mistyped than away.
inline std::chrono::milliseconds first_patience(std::chrono::milliseconds patience) {
  return std::min<std::chrono::milliseconds>(patience, std::chrono::seconds(15));
}

struct Fetched {
  enum class Kind : std::uint8_t {
    records,
    undecodable,  ///< `rows` is its one dead letter
    lagging,      ///< more is to come, and the others wait for it
    idle,
    ended
  };
  Kind kind;
  BatchPtr rows = nullptr;
  Positions positions = {};  ///< after each row; empty if the rows are numbered in order
  Message complaint = {};
  ArrayPtr message_times = nullptr;  ///< of a topic's records, in milliseconds, as int64
};

/// One input, as partitions that each have their own order.
class Partitions {
 public:
  virtual ~Partitions() = default;
  /// Its name and columns. Only a file's rows can be read through it.
  virtual Input input() const = 0;
  /// Whether its last column is true for a record that removes its key.
  virtual bool ends_in_tombstones() const { return false; }
  /// Whether it goes on past what it holds now.
  virtual bool is_live() const { return false; }
  /// Starts from `saved` positions where there are some, and returns every partition's. The workers
  /// must outlive the last fetch.
  virtual Positions start(Source& checked, const ScanRequest& request, const Positions& saved,
                          const Workers& workers) = 0;
  /// Starts the partitions that have appeared since, and returns their positions.
  virtual Positions added() { return {}; }
  /// Does not wait.
  virtual Fetched fetch(int partition) = 0;
  /// The offset after a partition's last record, as last heard of.
  virtual std::optional<std::int64_t> end_of(int partition) const = 0;
};

/// What a topic's reader needs to know of its run.
struct TopicUse {
  SchemaPtr known_schema;  ///< from a checkpoint
  Notice notify;
  std::stop_token stop;
  bool can_follow_tombstones;  ///< it is no table, or its primary key is `_key`
};

std::unique_ptr<Partitions> topic_partitions(const Topic& topic, const TopicUse& use);

inline SchemaPtr dead_letter_schema() {
  return arrow::schema({{"topic", arrow::utf8()},
                        {"partition", arrow::int32()},
                        {"offset", arrow::int64()},
                        {"key", arrow::binary()},
                        {"value", arrow::binary()},
                        {"error", arrow::utf8()}});
}

/// Rows between checkpoints form an epoch. Each sink seals it, and syncs it; the checkpoint is
/// written, but not yet in force; a topic commits; the checkpoint comes into force; folders
/// publish. Rows of the next epoch may be written from the seal on.
class RowSink {
 public:
  virtual ~RowSink() = default;
  virtual void write(const BatchPtr& rows) = 0;
  /// Does work that `write` has put off. It may run beside that, on another worker.
  virtual void catch_up() {}
  /// No row may come for a while.
  virtual void pause() {}
  virtual void seal(std::uint64_t /*epoch*/) {}
  /// It runs on another thread, beside `write`.
  virtual void sync(std::uint64_t /*epoch*/) const {}
  virtual void commit(std::uint64_t /*epoch*/) {}
  /// After a crash, whether that was done.
  virtual bool has_committed(std::uint64_t /*epoch*/) { return false; }
  /// Shows the epochs up to this one, and discards later ones.
  virtual void publish(std::uint64_t /*epoch*/) {}
  virtual void finish() {}
};

struct FileOutput {
  std::filesystem::path path;
  SchemaPtr schema;
  WriteOptions options;
  Workers workers;
  std::int64_t block_bytes;
};

/// Writes as `tenon::write` does: whole, at `finish`.
std::unique_ptr<RowSink> file_sink(const FileOutput& output);
/// A part file for each epoch. Unless it `resumes`, the folder must have none.
std::unique_ptr<RowSink> epoch_folder(FileOutput output, bool resumes);

/// Rows for a topic have the value's columns, the key's, any number of message times, and in a
/// changelog then `_op`.
struct MessageShape {
  int values;
  int keys;
  bool is_changelog;
};

inline constexpr const char* message_time_name = "message time";
/// A column of timestamps, as a message's times; null for any other.
ArrayPtr as_message_times(const ArrayPtr& column);
/// The latest of each row's message times, among its columns from `first` on.
ArrayPtr latest_message_times(const arrow::RecordBatch& rows, int first = 0);

struct Transactions {
  std::string id;
  std::chrono::milliseconds length;
  /// Where an open one's messages wait, in case it must be sent again.
  std::filesystem::path temp_dir;
};

std::unique_ptr<RowSink> topic_sink(const Topic& topic, MessageShape shape,
                                    const std::optional<Transactions>& transactions,
                                    const Notice& notify, const std::stop_token& stop);

}  // namespace tenon::detail
