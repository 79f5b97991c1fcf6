#pragma once

#include "host/engine/run.hpp"
#include "host/sql/plan.hpp"
#include "tenon/sql.hpp"

namespace tenon::detail::sql {

/// A line a step, over its inputs. `run` says which device each join would get.
std::string explain(const Query& query, PlanFormat format, Run& run,
                    const std::string& target = {});

}  // namespace tenon::detail::sql
