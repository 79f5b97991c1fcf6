// What the command shows to a person.
#pragma once

#include <string>

#include "tenon/rows.hpp"

namespace tenon::cli {

/// The first `rows` rows of a table, in as many columns as fit in `width`.
std::string preview(const arrow::Table& table, std::int64_t rows, std::size_t width);
std::string describe_schema(const arrow::Schema& schema);
std::string describe_devices(const Devices& devices);
std::string describe_stats(const Stats& stats, double seconds);
std::string stats_as_json(const Stats& stats, double seconds);

std::string quoted_json(std::string_view text);

}  // namespace tenon::cli
