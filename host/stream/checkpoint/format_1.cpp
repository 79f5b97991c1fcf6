#include "host/stream/checkpoint/format_1.hpp"

#include "host/column/serialize.hpp"
#include "host/stream/join/joiner.hpp"

namespace tenon::detail::format_1 {
namespace {

enum Section : std::uint8_t {
  query,
  numbers,
  note,
  left_offsets,
  right_offsets,
  left_schema,
  right_schema,
  first_records
};

struct Numbers {
  std::uint64_t epoch, run_id, dead_letters;
  StoredTally tally;
};

}  // namespace

Bookmark bookmark_in(std::span<const BufferPtr> sections) {
  require_sound_checkpoint(sections.size() >= first_records &&
                           sections[numbers]->size() == sizeof(Numbers));
  const auto& [epoch, run_id, dead_letters, tally] = *sections[numbers]->data_as<Numbers>();
  Bookmark bookmark{sections[query]->ToString(), epoch, run_id, dead_letters,
                    sections[note]->ToString()};
  for (const int side : {0, 1}) {
    Positions& positions = bookmark.positions.emplace_back();
    for (const std::int64_t offset : sections[left_offsets + side]->span_as<std::int64_t>())
      positions.push_back({offset});
    bookmark.schemas.push_back(deserialized(sections[left_schema + side])->schema());
  }
  bookmark.tallies = {tally.tally()};
  return bookmark;
}

void restore(std::span<const BufferPtr> sections, Processor& join) {
  for (const BufferPtr& section : sections.subspan(first_records)) {
    // A copy, so that one long-lived record does not keep the whole file in memory.
    const BatchPtr records = deserialized(unwrap(section->CopySlice(0, section->size())));
    const int side = records->column_name(0) == "right";
    const StreamSide& own = join.plan.sides[side];
    arrow::ArrayVector columns = records->columns();
    const arrow::BooleanArray marks(columns.back()->data());
    const ArrayPtr arrivals = columns.at(columns.size() - 2);
    columns.resize(columns.size() - 2);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (const TypePtr& type = own.kept_types.at(i); !arrow::is_binary_view_like(type->id()))
        columns[i] = as_before(columns[i], type);
    }
    if (own.message_time != no_column)
      columns.push_back(unwrap(arrow::MakeArrayOfNull(arrow::int64(), marks.length())));
    std::vector<bool> matched;
    for (const std::optional<bool> mark : marks) matched.push_back(mark.value());
    dynamic_cast<Joiner&>(join).restore(
        side, columns, arrivals->data()->GetSpan<std::uint64_t>(1, marks.length()), matched, false);
  }
}

}  // namespace tenon::detail::format_1
