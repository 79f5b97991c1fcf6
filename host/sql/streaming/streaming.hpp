// A streaming query is a tree of stream joins. What the plan does below a join happens as records
// come to it, and what it does above the last is the post-join stage.
#pragma once

#include "host/exec/runtime/context.hpp"
#include "host/sql/binder/catalog.hpp"
#include "host/sql/plan/plan.hpp"

namespace tenon::detail::sql {

struct StreamJob {
  Query query;
  /// Its text, which a checkpoint is known by.
  std::string_view statement;
  std::string plan;
  Delivery delivery;
  RowBounds bounds;
  Limits limits;
};

std::shared_ptr<Rows> streamed(StreamJob job, const Catalog& catalog);

/// What a stream join keeps, for a plan.
std::string describe_state(const Node& join, const std::optional<Window>& window);

/// The topics' schemas as a checkpoint has them, if there is one: a guess may change as they grow.
std::map<std::string, SchemaPtr> saved_topic_schemas(const std::filesystem::path& checkpoint);

}  // namespace tenon::detail::sql
