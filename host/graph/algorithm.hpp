#pragma once

#include "host/engine/placement.hpp"
#include "host/engine/result.hpp"
#include "host/graph/simple_graph.hpp"

namespace tenon::detail {

/// What the algorithms on a simple graph share: loading it, cutting work, and making batches.
class GraphAlgorithm : public Operator {
 public:
  SchemaPtr schema() const final { return schema_; }
  bool ordered() const final { return false; }
  std::string explain(Run& run) final;
  Phases start(Run& run, bool count_only) final;

 protected:
  /// One of the declared columns, for some of the rows that a task found.
  using MakeColumn = std::function<ArrayPtr(int column, std::size_t first, std::size_t count)>;

  GraphAlgorithm(std::string title, const Input& edges, const std::string& source,
                 const std::string& target)
      : title_(std::move(title)), edges_(edges, source, target, true) {}

  /// The result has `id_columns`, and then `others`.
  void declare(const std::vector<std::string>& id_columns, const arrow::FieldVector& others,
               const std::vector<Selection>& select);
  /// The work, once the graph is loaded.
  virtual Task begin(Run& run) = 0;

  const SimpleGraph& graph() const { return graph_; }
  bool count_only() const { return count_only_; }

  /// Picks the device for work of `cost(v)` steps a vertex, and calls `prepare` with it. Returns
  /// ranges of about `batches` batches of steps, or else of one vertex.
  std::vector<Range> share_out(const std::function<std::uint64_t(Row)>& cost, int batches,
                               const std::function<void(Backend&)>& prepare, Run& run);
  /// The work of making `count` rows, in bounded batches.
  Step rows(std::size_t count, MakeColumn make, Run& run) const;

  template <class T, class Value>
  static ArrayPtr column_of(std::size_t count, Value value) {
    const Vector<T> values(count);
    for (std::size_t i = 0; i < count; ++i) values[i] = value(i);
    return std::make_shared<typename arrow::CTypeTraits<T>::ArrayType>(count, values.buffer());
  }

 private:
  Placement place(std::uint64_t steps, Run& run) const;

  std::string title_;
  Edges edges_;
  SchemaPtr schema_;
  int id_columns_ = 0;  // they are made as vertex numbers
  std::vector<int> selected_;

  std::optional<Placement> placement_;
  SimpleGraph graph_;
  std::size_t batch_rows_ = 0;
  bool count_only_ = false;
};

}  // namespace tenon::detail
