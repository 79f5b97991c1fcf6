// Joins of streams and tables, record by record, on the CPU. docs/streams.md has the semantics.
#pragma once

#include <chrono>
#include <variant>

#include "tenon/files.hpp"
#include "tenon/join.hpp"
#include "tenon/time.hpp"

namespace tenon {
namespace co {
class Function;
}

enum class As {
  stream,  ///< every record is a row
  table,   ///< the latest record of each primary key is
  /// For the right: a table as it stood at each left record's own time. It needs `time`.
  versioned,
};

using OnRows = std::function<void(const std::shared_ptr<arrow::RecordBatch>&)>;

/// The options from `nulls_equal` on are those of `JoinOptions`.
struct StreamOptions {
  std::vector<ColumnPair> on = {};
  How how = How::inner;  ///< not semi or anti
  As left_as = As::stream;
  As right_as = As::stream;
  std::optional<ColumnPair> time = {};
  /// The window of two streams, as in `BandOptions`.
  std::optional<Distance> before = {};
  std::optional<Distance> after = {};
  /// How far behind the latest time a record may be. A later one is an error, unless `late` is
  /// given it, as the row that a full join would pad, or `drop_late` is set.
  std::optional<Distance> grace = {};
  OnRows late = {};
  bool drop_late = false;
  /// A table's primary key; by default its join key.
  std::vector<std::string> left_key = {};
  std::vector<std::string> right_key = {};
  /// Where it is true, a record removes its key from a table. Either input, or both, may have it.
  std::string delete_column = {};
  /// Takes the place of the join. See tenon/co_process.hpp.
  std::shared_ptr<co::Function> function = {};
  /// The most records read, or rows made, at a time. It changes no result.
  std::int64_t batch_rows = 1 << 15;
  bool nulls_equal = false;
  bool keys_as_text = false;
  std::string suffix = "_right";
  std::vector<Selection> select = {};
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};
};

/// A join that is pushed records, and calls `on_rows` with the rows that they give before the push
/// returns. Use it from one thread at a time. A push that finds no room for the state takes
/// nothing, so the state can still be saved; any other failure ends it.
class StreamJoin {
 public:
  StreamJoin(const std::shared_ptr<arrow::Schema>& left,
             const std::shared_ptr<arrow::Schema>& right, const StreamOptions& options,
             OnRows on_rows, const Context& context = {});
  StreamJoin(StreamJoin&&) noexcept;
  StreamJoin& operator=(StreamJoin&&) noexcept;
  ~StreamJoin();

  std::shared_ptr<arrow::Schema> schema() const;
  void push_left(const std::shared_ptr<arrow::RecordBatch>& records);
  void push_right(const std::shared_ptr<arrow::RecordBatch>& records);
  /// The end of input: pads the records that still wait for a partner.
  void finish();

  /// Writes the whole state, atomically, with a note of the caller's, such as how far it has read.
  void save(const std::filesystem::path& file, const std::string& bookmark = {}) const;
  /// Before the first push, takes up what the same query saved. Returns the bookmark.
  std::string restore(const std::filesystem::path& file);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A Kafka topic. An input has its values' columns, and then `_key`, `_time` and `_partition`.
struct Topic {
  std::string address;  ///< kafka://HOST:PORT/TOPIC
  /// For librdkafka. No message shows their values.
  std::map<std::string, std::string> settings = {};
  /// Values are Avro of this schema, if there is one, and otherwise JSON objects.
  std::string avro_schema = {};
  bool has_schema_ids = false;  ///< each Avro value starts with a registry's five bytes
  /// Of JSON values. By default they are guessed from the first records.
  std::shared_ptr<arrow::Schema> columns = {};
  /// Types for guessed columns, and for `_key`, which is otherwise text.
  std::map<std::string, std::shared_ptr<arrow::DataType>> types = {};
  bool from_end = false;
  bool stop_at_end = false;
  /// How long a partition with nothing new holds the others back.
  std::chrono::milliseconds idle{1000};
  /// How long brokers may be away before the run fails.
  std::chrono::milliseconds patience = std::chrono::minutes(5);
  /// Its URL. Each Avro key and value is then read with the schema that its id names, and resolved
  /// to `avro_schema` or else to the topic's latest.
  std::string schema_registry = {};
};

using StreamInput = std::variant<Input, Topic>;

/// Replays inputs, or follows topics, merged by time.
std::shared_ptr<Rows> stream(const StreamInput& left, const StreamInput& right,
                             const StreamOptions& options, const Context& context = {});

/// How a running stream stands.
struct StreamReport {
  struct Partition {
    std::string input;
    int number = 0;
    std::int64_t offset = 0;  ///< of its next record; in a file, its next row
    /// How far its end is beyond that, where the end is known.
    std::optional<std::int64_t> lag = {};
  };
  std::vector<Partition> partitions = {};
  /// The greatest time that this run has read, as text. Empty while there is none.
  std::string stream_time = {};
  std::uint64_t state_memory_bytes = 0;
  std::uint64_t state_disk_bytes = 0;
  std::uint64_t late_records = 0;
  std::uint64_t dead_letters = 0;
};

/// Where a stream's rows go. With a `checkpoint`, each path is a folder of part files.
struct Delivery {
  std::variant<std::filesystem::path, Topic> output = {};
  WriteOptions write = {};
  std::filesystem::path late = {};
  /// For a topic's records that cannot be decoded, which otherwise stop the run.
  std::filesystem::path dead_letters = {};
  /// A folder. A run goes on from the checkpoint in it.
  std::filesystem::path checkpoint = {};
  std::chrono::milliseconds checkpoint_every{10'000};
  /// Called between batches, so often, and at the end of input.
  std::function<void(const StreamReport&)> report = {};
  std::chrono::milliseconds report_every{10'000};
};

/// Runs `stream` until its inputs end, or `Context::stop` is requested.
Stats stream_to(const StreamInput& left, const StreamInput& right, const StreamOptions& options,
                const Delivery& delivery, const Context& context = {});

}  // namespace tenon
