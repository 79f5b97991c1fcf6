#pragma once

#include "host/stream/state/processor.hpp"

namespace tenon::detail {

/// What a query does with a stream join's rows before they are delivered.
class PostJoinStage {
 public:
  virtual ~PostJoinStage() = default;

  virtual SchemaPtr schema() const = 0;
  /// Of what it gives for a topic, when it is given rows of that shape.
  virtual MessageShape shape(MessageShape joined) const = 0;
  /// Null if no row can be late for it.
  virtual SchemaPtr late_schema() const = 0;
  virtual std::string explain() const = 0;

  /// Before any row. The context must outlive the last call.
  virtual void start(StreamContext& context) = 0;
  virtual void take(const BatchPtr& joined, const OnRows& deliver, const OnRows& late) = 0;
  /// The end of input.
  virtual void finish(const OnRows& deliver) = 0;

  /// Lines like those of `StreamPlan::identity`, and as fixed.
  virtual std::string identity() const = 0;
  /// What the store does not have.
  virtual std::string save() = 0;
  virtual void restore(const std::string& saved) = 0;
};

}  // namespace tenon::detail
