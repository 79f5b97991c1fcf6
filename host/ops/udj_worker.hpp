#pragma once

#include <atomic>

#include "host/engine/generator.hpp"
#include "host/ops/bindings.hpp"
#include "host/ops/grouping.hpp"
#include "tenon/udj.hpp"

namespace tenon::detail {

/// What the workers of one user-defined join share.
struct UdjJob {
  UdjFunction function;
  UdjOptions options;
  Sides sides;
  arrow::DataTypeVector key_types = {};
  SchemaPtr schema = nullptr;
  std::vector<int> selected = {};  ///< the declared column behind each of the schema's

  Run* run = nullptr;
  bool count_only = false;
  std::int64_t widest_row = 0;  ///< of the copied columns together
  std::array<GroupedSide, 2> grouped = {};
  std::vector<Row> cuts = {};  ///< the first group of each chunk, and then the end
  std::atomic<std::size_t> next_chunk = 0;
  std::uint32_t stop_flag = 0;  ///< a plain word, as the C interface shares it

  std::atomic_ref<std::uint32_t> stop() { return std::atomic_ref(stop_flag); }
};

/// One instance of the function. It takes chunks of groups until none is left: gathers their
/// columns into group order, calls the function, and makes batches of what it emits.
class UdjWorker {
 public:
  /// Runs `setup`. The job outlives it.
  explicit UdjWorker(UdjJob& job);
  UdjWorker(const UdjWorker&) = delete;
  UdjWorker& operator=(const UdjWorker&) = delete;
  ~UdjWorker();

  const Bindings& bindings() const { return bindings_; }
  /// Null at the end, after `close`.
  BatchPtr next() { return generator_->next(); }

 private:
  void run_chunks();
  void run_chunk(Row first_group, Row groups);
  void flush_or_remember(const tenon_rows& rows);
  void flush(const tenon_rows& rows);
  void yield_within_bytes(const tenon_rows& rows, const arrow::ArrayVector& computed,
                          std::size_t first, std::size_t count);
  void close();
  Error failure(ErrorKind kind, const std::string& when) const;

  /// The input rows behind rows of the current chunk.
  Vector<Row> input_rows(int side, std::span<const Row> rows) const;
  /// One column for the rows, or for a key the groups, of the current chunk.
  ArrayPtr values_of(Origin origin, std::span<const Row> rows) const;
  std::string describe_key(Row group) const;

  UdjJob& job_;
  Bindings bindings_;
  void* instance_;
  Row first_group_ = 0;
  Row groups_ = 0;
  std::exception_ptr flush_failure_;
  std::optional<Run::Timer> calling_;
  std::optional<Generator> generator_;
};

}  // namespace tenon::detail
