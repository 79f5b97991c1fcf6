#pragma once

#include <algorithm>
#include <map>

#include "tenon/message.hpp"

namespace tenon::cli {

/// A library option as the command spells it: `max_rows` is --max-rows.
inline std::string as_flag(const Message::Part& option) {
  static const std::map<std::string, std::string> irregular = {
      {"bad_rows", "--bad-rows PATH"},
      {"batch_rows", "--batch-size"},
      {"column_names", "--columns"},
      {"columns", "--left-schema or --right-schema, or for SQL --schema"},
      {"condition", "--where"},
      {"count()", "--count"},
      {"date_order", "--date-order dmy or mdy"},
      {"dead_letters", "--dead-letters PATH"},
      {"decimal_mark", "--decimal point or comma"},
      {"nulls", "--null"},
      {"explain()", "--explain"},
      {"has_schema_ids", "--schema-ids"},
      {"output", "-o"},
      {"row_group_rows", "--row-group-size"},
      {"settings", "--kafka-settings"},
      {"span", "--span, or --left-span and --right-span"},
      {"tables", "--table NAME=INPUT"},
      {"types", "--type"},
      {"window", "--window, or both --before and --after"}};
  if (const auto found = irregular.find(option.text); found != irregular.end())
    return found->second;
  if (option.text == "header") return option.value == "true" ? "--header" : "--no-header";
  std::string flag = "--" + option.text;
  std::ranges::replace(flag, '_', '-');
  if (option.value == "\\" || option.value == "\"") return flag + " '" + option.value + "'";
  return option.value.empty() ? flag : flag + ' ' + option.value;
}

}  // namespace tenon::cli
