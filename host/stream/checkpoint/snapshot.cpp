#include "host/stream/checkpoint/snapshot.hpp"

#include <sstream>

#include "host/column/serialize.hpp"
#include "host/stream/checkpoint/format_1.hpp"

namespace tenon::detail {
namespace {

enum Section : std::uint8_t {
  query_text,
  run_numbers,
  user_note,
  join_tallies,
  files,
  first_input
};

struct RunNumbers {
  std::uint64_t epoch, run_id, dead_letters, inputs;
};

template <class T>
std::string_view raw(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

void write_snapshot(const std::filesystem::path& path, const Bookmark& bookmark,
                    std::string_view listing,
                    const std::function<void(const TakeChanges&)>& entries) {
  const RunNumbers numbers{bookmark.epoch, bookmark.run_id, bookmark.dead_letters,
                           bookmark.schemas.size()};
  std::vector<StoredTally> tallies;
  std::ranges::transform(bookmark.tallies, std::back_inserter(tallies), StoredTally::of);
  write_checkpoint(path, [&](const PutSection& put) {
    put(bookmark.query);
    put(raw<RunNumbers>({&numbers, 1}));
    put(bookmark.note);
    put(raw<StoredTally>(tallies));
    put(listing);
    for (std::size_t i = 0; i < numbers.inputs; ++i) {
      put(raw<Position>(bookmark.positions.at(i)));
      put(std::string_view(
          *serialized(*unwrap(arrow::RecordBatch::MakeEmpty(bookmark.schemas[i])))));
    }
    entries([&](const Changes& some) { put(some.bytes()); });
  });
}

Snapshot::Snapshot(const std::filesystem::path& path)
    : subject_("cannot resume from " + path.native()) {
  with_error_context(subject_, [&] {
    file_ = read_checkpoint(path);
    if (file_.version != 1) return read_format_2();
    bookmark = format_1::bookmark_in(file_.sections);
  });
}

void Snapshot::read_format_2() {
  const std::span<const BufferPtr> sections = file_.sections;
  require_sound_checkpoint(sections.size() >= first_input &&
                           sections[run_numbers]->size() == sizeof(RunNumbers));
  const RunNumbers& numbers = *sections[run_numbers]->data_as<RunNumbers>();
  require_sound_checkpoint(numbers.inputs <= (sections.size() - first_input) / 2);
  bookmark = {sections[query_text]->ToString(), numbers.epoch, numbers.run_id, numbers.dead_letters,
              sections[user_note]->ToString()};
  for (const StoredTally& tally : sections[join_tallies]->span_as<StoredTally>())
    bookmark.tallies.push_back(tally.tally());
  listing_ = std::string_view(*sections[files]);
  state_ = sections.subspan(first_input);
  for (std::size_t i = 0; i < numbers.inputs; ++i, state_ = state_.subspan(2)) {
    const auto positions = state_[0]->span_as<Position>();
    bookmark.positions.emplace_back(positions.begin(), positions.end());
    bookmark.schemas.push_back(deserialized(state_[1])->schema());
  }
}

void Snapshot::require_same(const std::string& query) const {
  std::istringstream theirs(bookmark.query);
  std::istringstream ours(query);
  while (theirs || ours) {
    std::array<std::string, 2> lines;
    std::getline(theirs, lines[0]);
    std::getline(ours, lines[1]);
    if (lines[0] == lines[1]) continue;
    throw Error(ErrorKind::wrong_call, subject_ + ": it is another query's. That had " +
                                           quote(lines[0]) + ", and this has " + quote(lines[1]));
  }
}

void Snapshot::restore(std::span<Processor* const> joins, StateStore& store) const {
  for (std::size_t i = 0; i < joins.size(); ++i) joins[i]->tally = bookmark.tallies.at(i);
  const ScanEntries in_file = [&](const std::string& prefix, const VisitEntry& visit) {
    for (const BufferPtr& section : state_) {
      Changes::for_each(std::string_view(*section), [&](std::string_view key, auto value) {
        if (key.starts_with(prefix)) visit(key, value.value());
      });
    }
  };
  const ScanEntries in_database = [&](const std::string& prefix, const VisitEntry& visit) {
    store.database().scan(prefix, end_of_prefix(prefix), visit);
  };
  with_error_context(subject_, [&] {
    if (file_.version == 1) return format_1::restore(file_.sections, *joins[0]);
    const bool are_stored = !listing_.empty();
    if (are_stored) store.open_snapshot(bookmark.epoch, listing_);
    for (Processor* join : joins) join->restore(are_stored ? in_database : in_file, are_stored);
  });
}

}  // namespace tenon::detail
