// A stream that is pulled. Each pause of a live one ends a phase, and so hands on its rows at once.
#include "host/stream/calls.hpp"

#include "host/engine/generator.hpp"
#include "host/engine/result.hpp"
#include "host/stream/stream_run.hpp"

namespace tenon::detail {
namespace {

class StreamOperator final : public Operator, RowSink {
 public:
  StreamOperator(const std::array<StreamInput, 2>& inputs, const StreamOptions& options,
                 const Delivery& delivery, const Context& context, bool explains_as_dot,
                 Run& planning)
      : stream_(inputs, options, delivery, context, planning), explains_as_dot_(explains_as_dot) {}

  SchemaPtr schema() const override { return stream_.plan().layout->schema(); }
  bool ordered() const override { return true; }
  std::string explain(Run& /*run*/) override {
    return describe_topology(stream_.plan(), stream_.outlets(), explains_as_dot_);
  }

  Phases start(Run& run, bool count_only) override {
    counts_only_ = count_only || stream_.has_own_output();
    generator_.emplace([&] { stream_.run(*this, run); });
    while (!ended_) co_yield until_pause();
  }

 private:
  Task until_pause() {
    return {[this]() -> Step {
      const BatchPtr rows = generator_->next();
      ended_ = !rows;
      if (!rows || rows->num_rows() == 0) return {};
      return {rows, {until_pause()}};
    }};
  }

  void write(const BatchPtr& rows) override {
    generator_->yield(counts_only_ ? counted_rows(rows->num_rows()) : rows);
  }
  void pause() override { generator_->yield(counted_rows(0)); }

  StreamRun stream_;
  bool explains_as_dot_;
  bool counts_only_ = false;
  bool ended_ = false;
  std::optional<Generator> generator_;
};

}  // namespace

std::shared_ptr<Rows> stream_rows(const StreamInput& left, const StreamInput& right,
                                  const StreamOptions& options, const Delivery& delivery,
                                  const Context& context, bool explains_as_dot) {
  if (context.device == Device::gpu)
    throw Error(ErrorKind::wrong_call, "stream joins run on the CPU. Leave out --device gpu");
  Run planning(context, {});
  // The run keeps to `limit` itself, so that it can finish its other outputs.
  return std::make_shared<Result>(
      std::make_unique<StreamOperator>(std::array{left, right}, options, delivery, context,
                                       explains_as_dot, planning),
      context, Limits{}, RowBounds{.max_rows = options.max_rows});
}

}  // namespace tenon::detail

std::shared_ptr<tenon::Rows> tenon::stream(const StreamInput& left, const StreamInput& right,
                                           const StreamOptions& options, const Context& context) {
  return detail::stream_rows(left, right, options, {}, context);
}

tenon::Stats tenon::stream_to(const StreamInput& left, const StreamInput& right,
                              const StreamOptions& options, const Delivery& delivery,
                              const Context& context) {
  if (delivery.output.index() == 0 && std::get<0>(delivery.output).empty())
    throw Error(ErrorKind::wrong_call, "a delivery needs an output");
  const auto rows = detail::stream_rows(left, right, options, delivery, context);
  rows->count();
  return rows->stats();
}
