// Makes result batches on a GPU, from its row maps. A column that the device cannot make is made on
// the host, from the row numbers.
#pragma once

#include "host/ops/common/device_side.hpp"
#include "host/ops/common/layout.hpp"

namespace tenon::detail {

class DeviceAssembler {
 public:
  /// The backend and the context must outlive the assembler, and the assembler its tasks.
  DeviceAssembler(const Layout& layout, bool build_left, const Columns& build, bool last_pass,
                  const TableBackend& tables, ExecutionContext& exec);

  /// The work of making the rows of `pairs`. `probe` is null for the last pass. It goes one window
  /// at a time, as one fills the device.
  Task assemble(const Columns* probe, DeviceRangesPtr pairs) const;

  /// A line of a plan, which says where the columns are made.
  static std::string describe(const Layout& layout, bool build_left, const Sides& sides);

 private:
  /// Columns that one row map picks from.
  struct Gathering {
    std::vector<int> places;  ///< in the result
    arrow::ArrayVector columns;
    arrow::DataTypeVector types;
  };
  struct Work {
    Columns probe;
    DeviceRangesPtr pairs;
    Gathering by_probe = {};
    Gathering by_build = {};
    std::vector<int> host_places = {};
    std::vector<ResultColumn> host_columns = {};
    std::int64_t window = 0;
  };

  Task windows_from(const std::shared_ptr<const Work>& work, std::uint64_t first,
                    std::int64_t rows) const;
  /// Both give null if several rows are too large for one batch.
  BatchPtr batch_of(const Work& work, std::uint64_t first, std::int64_t rows) const;
  BatchPtr host_columns(const Work& work, const PairMaps& maps, std::int64_t rows) const;

  SchemaPtr schema_;
  bool build_left_;
  std::vector<ResultColumn> for_probes_;
  std::vector<ResultColumn> for_last_pass_;
  Columns build_;
  std::map<int, ArrayPtr> labels_;  // by their places in the result
  const TableBackend& tables_;
  ExecutionContext& exec_;
};

}  // namespace tenon::detail
