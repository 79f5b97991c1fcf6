// A diagnosis as text, and as JSON.
#include <iomanip>
#include <sstream>

#include "host/base/counts.hpp"
#include "host/column/text.hpp"
#include "tenon/compare.hpp"

namespace tenon {
namespace {

using detail::counted_with_commas;
using detail::with_commas;

template <class Item, class Spell>
std::string joined_by(const std::string& separator, const std::vector<Item>& items, Spell spell) {
  std::string all;
  for (const Item& item : items)
    all.append(&item == items.data() ? "" : separator).append(spell(item));
  return all;
}

void describe_input(std::ostream& out, const char* role, const Diagnosis::Side& side) {
  out << "  " << role << side.name;
  if (!side.keys.empty()) out << ", on " << joined_by(", ", side.keys, std::identity{});
  if (!side.first_time.empty() || !side.last_time.empty())
    out << ", with times from " << side.first_time << " to " << side.last_time;
  out << '\n';
}

void describe_counts(std::ostream& out, const Diagnosis::Side& left, const Diagnosis::Side& right) {
  const auto width = static_cast<int>(with_commas(std::max(left.rows, right.rows)).size()) + 7;
  const auto line = [&](const char* label, const std::string& a, const std::string& b) {
    out << "  " << std::left << std::setw(26) << label << std::right << std::setw(width) << a
        << std::setw(width) << b << '\n';
  };
  const auto counts = [&](const char* label, std::uint64_t Diagnosis::Side::* count) {
    line(label, with_commas(left.*count), with_commas(right.*count));
  };
  out << '\n';
  line("", "left", "right");
  counts("rows", &Diagnosis::Side::rows);
  if (left.unmatched_rows && right.unmatched_rows)
    line("rows with no partner", with_commas(*left.unmatched_rows),
         with_commas(*right.unmatched_rows));
  if (left.keys.empty()) return;
  counts("rows with a null key", &Diagnosis::Side::null_keys);
  counts("distinct keys", &Diagnosis::Side::distinct_keys);
  counts("keys only on this side", &Diagnosis::Side::unmatched_keys);
}

std::string json_text(std::string_view text) {
  std::string json;
  detail::append_json_string(json, text);
  return json;
}

std::string json_keys(const std::vector<Diagnosis::Key>& keys) {
  const auto object = [](const Diagnosis::Key& key) {
    return R"({"key":)" + json_text(key.text) + R"(,"left_rows":)" + std::to_string(key.left_rows) +
           R"(,"right_rows":)" + std::to_string(key.right_rows) + '}';
  };
  return '[' + joined_by(",", keys, object) + ']';
}

std::string json_or_null(const std::string& text) {
  return text.empty() ? "null" : json_text(text);
}

std::string json_side(const Diagnosis::Side& side) {
  std::ostringstream json;
  json << R"({"name":)" << json_text(side.name) << R"(,"keys":[)"
       << joined_by(",", side.keys, json_text) << R"(],"rows":)" << side.rows << R"(,"null_keys":)"
       << side.null_keys << R"(,"distinct_keys":)" << side.distinct_keys << R"(,"unmatched_keys":)"
       << side.unmatched_keys << R"(,"unmatched_rows":)"
       << (side.unmatched_rows ? std::to_string(*side.unmatched_rows) : "null") << R"(,"misses":)"
       << json_keys(side.misses) << R"(,"first_time":)" << json_or_null(side.first_time)
       << R"(,"last_time":)" << json_or_null(side.last_time) << '}';
  return std::move(json).str();
}

}  // namespace

std::string Diagnosis::text(const Message::Spelling& spelling) const {
  std::ostringstream out;
  if (!refusal.empty()) {
    out << "The join is refused: " << refusal.text(spelling)
        << ".\nThis report compares the keys' text.\n\n";
  }
  out << "The " << join << " gives " << counted_with_commas(result_rows, "row") << ".\n";
  describe_input(out, "left:  ", left);
  describe_input(out, "right: ", right);
  describe_counts(out, left, right);
  if (!heaviest.empty())
    out << "\nKeys that multiply rows the most (left rows x right rows, by key alone):\n";
  for (const Key& key : heaviest) {
    out << "  " << key.text << ": " << with_commas(key.left_rows) << " x "
        << with_commas(key.right_rows) << " = "
        << with_commas(static_cast<long double>(key.left_rows) * key.right_rows) << '\n';
  }
  for (const auto& [role, side] : {std::pair("left", &left), {"right", &right}}) {
    if (side->misses.empty()) continue;
    const bool are_all = side->misses.size() == side->unmatched_keys;
    out << (are_all ? "\nKeys" : "\nSome keys") << " only on the " << role << ":\n";
    for (const Key& key : side->misses)
      out << "  " << key.text << " (" << counted_with_commas(key.left_rows + key.right_rows, "row")
          << ")\n";
  }
  if (left.unmatched_keys > 0) out << '\n';
  for (const Remedy& remedy : remedies) {
    out << "With " << remedy.option.text(spelling) << ", the keys of "
        << counted_with_commas(remedy.more_rows, "more left row") << " would match.\n";
  }
  if (left.unmatched_keys > 0 && remedies.empty())
    out << "No more keys would match if letter case, outer spaces or types were ignored.\n";
  return std::move(out).str();
}

std::string Diagnosis::json(const Message::Spelling& spelling) const {
  const auto object = [&](const Remedy& remedy) {
    return R"({"option":)" + json_text(remedy.option.text(spelling)) + R"(,"more_rows":)" +
           std::to_string(remedy.more_rows) + '}';
  };
  return R"({"join":)" + json_text(join) + R"(,"result_rows":)" + std::to_string(result_rows) +
         R"(,"left":)" + json_side(left) + R"(,"right":)" + json_side(right) + R"(,"heaviest":)" +
         json_keys(heaviest) + R"(,"remedies":[)" + joined_by(",", remedies, object) +
         R"(],"refusal":)" + json_or_null(refusal.text(spelling)) + "}\n";
}

}  // namespace tenon
