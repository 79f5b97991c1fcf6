#include "host/engine/pipeline.hpp"
#include "host/engine/result.hpp"

namespace tenon::detail {
namespace {

class WholeScan final : public Operator {
 public:
  explicit WholeScan(SourcePtr source) : source_(std::move(source)) {}

  SchemaPtr schema() const override { return source_->schema(); }
  bool ordered() const override { return true; }
  std::string explain(Run& /*run*/) override { return "scan " + source_->name() + "\n"; }

  Phases start(Run& run, bool count_only) override {
    run.name_device("cpu");
    if (const Extent extent = source_->extent({}); extent.whole) {
      if (count_only) return just(task_of({counted_rows(extent.rows)}));
      run.expect_to_read(extent.rows);
    }
    return just(all_rows(*source_, run));
  }

 private:
  SourcePtr source_;
};

}  // namespace
}  // namespace tenon::detail

std::shared_ptr<tenon::Rows> tenon::scan(const Input& input, const Context& context) {
  return std::make_shared<detail::Result>(
      std::make_unique<detail::WholeScan>(detail::Source::of(input)), context, detail::Limits{});
}
