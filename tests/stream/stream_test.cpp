// Stream joins against nested loops over the records that have arrived.
#include <map>
#include <set>

#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

constexpr std::array stream_hows = {How::inner, How::left, How::right, How::full};

struct Event {
  int side;
  Key key;
  Key time;
  std::int64_t id;
  bool gone;
};
using Events = std::vector<Event>;

Events random_events(std::size_t count, std::int64_t keys) {
  std::mt19937_64 random(count + keys);
  const Keys drawn = draw(random, count, consecutive(0, keys));
  Events events;
  for (const Key& key : drawn) {
    const Key time = random() % 30 ? Key(std::ssize(events) - random() % 15) : Key();
    events.push_back({static_cast<int>(random() % 2), key, time,
                      static_cast<std::int64_t>(random() % (2 * keys)), random() % 5 == 0});
  }
  return events;
}

/// Events [first, end) as one side's batch. The column "l" or "r" has their numbers.
detail::BatchPtr batch_of(const Events& events, int side, std::size_t first, std::size_t end) {
  std::array<Keys, 5> columns;
  for (std::size_t i = first; i < end; ++i) {
    const std::array<Key, 5> values = {events[i].key, events[i].time, events[i].id, events[i].gone,
                                       i};
    for (std::size_t column = 0; column < columns.size(); ++column)
      columns[column].push_back(values[column]);
  }
  return unwrap(table({{"k", text_of(columns[0])},
                       {"t", array_of(columns[1])},
                       {"id", array_of(columns[2])},
                       {"gone", detail::cast(array_of(columns[3]), arrow::boolean())},
                       {side ? "r" : "l", array_of(columns[4])}})
                    ->CombineChunksToBatch());
}

/// Pushes the events, and now and then moves the join to a new one by way of a checkpoint.
Table pushed(const Events& events, StreamOptions options) {
  options.on = {"k"};
  options.delete_column = "gone";
  const Folder folder;
  detail::Batches rows;
  const auto make = [&] {
    return StreamJoin(batch_of(events, 0, 0, 0)->schema(), batch_of(events, 1, 0, 0)->schema(),
                      options, [&](const auto& batch) { rows.push_back(batch); });
  };
  StreamJoin join = make();
  for (std::size_t first = 0, end = 0, pushes = 1; first < events.size(); first = end, ++pushes) {
    const int side = events[first].side;
    while (end < events.size() && events[end].side == side) ++end;
    (join.*
     (side ? &StreamJoin::push_right : &StreamJoin::push_left))(batch_of(events, side, first, end));
    if (pushes % 101 != 0) continue;
    join.save(folder / "state", "here");
    join = make();
    EXPECT_EQ(join.restore(folder / "state"), "here");
  }
  join.finish();
  return unwrap(arrow::Table::FromRecordBatches(join.schema(), rows));
}

template <class Matches>
Pairs joined_events(const Events& events, const std::set<std::int64_t>& present, How how,
                    Matches matches) {
  const auto pairs = nested_loop(events.size(), events.size(), [&](auto l, auto r) {
    return events[l].side == 0 && events[r].side == 1 && events[l].key &&
           events[l].key == events[r].key && present.contains(l) && present.contains(r) &&
           matches(events[l], events[r]);
  });
  Pairs rows = rows_for(how, pairs, events.size(), events.size());
  std::erase_if(rows, [&](Pair row) {
    const std::int64_t event = row.first == none ? row.second : row.first;
    return !present.contains(event) || events[event].side != (row.first == none);
  });
  return sorted(rows);
}

/// What a side holds after the first `count` events: a table by `id`, or a stream.
std::set<std::int64_t> standing(const Events& events, std::size_t count, std::array<As, 2> roles) {
  std::map<std::pair<int, std::int64_t>, std::int64_t> latest;
  for (std::size_t i = 0; i < count; ++i) {
    const Event& event = events[i];
    latest[{event.side, roles[event.side] == As::table ? event.id : i}] = event.gone ? none : i;
  }
  std::set<std::int64_t> present;
  for (const auto& entry : latest) present.insert(entry.second);
  return present;
}

bool always(const Event& /*left*/, const Event& /*right*/) { return true; }

TEST(Stream, TwoStreamsGiveTheBandOfThoseInTime) {
  const Events events = random_events(600, 12);
  std::set<std::int64_t> in_time;
  std::int64_t now = -99;
  std::int64_t late = 0;
  for (std::int64_t i = 0; const Event& event : events) {
    if (!event.gone) now = std::max(now, event.time.value_or(now));
    if (!event.gone && event.time.value_or(now) >= now - 6) in_time.insert(i);
    late += !event.gone && !in_time.contains(i);
    ++i;
  }
  for (const How how : stream_hows) {
    for (const auto& [before, after] : {Pair(5, 20), {-3, 9}, {30, -10}, {0, 0}}) {
      std::int64_t set_aside = 0;
      const Table rows =
          pushed(events, {.how = how,
                          .time = "t",
                          .before = before,
                          .after = after,
                          .grace = 6,
                          .late = [&](const auto& batch) { set_aside += batch->num_rows(); }});
      EXPECT_EQ(sorted(pairs_in(rows)),
                joined_events(events, in_time, how, [&](const Event& l, const Event& r) {
                  return l.time && r.time && *l.time - before <= *r.time &&
                         *r.time <= *l.time + after;
                }));
      EXPECT_EQ(set_aside, late);
    }
    EXPECT_EQ(sorted(pairs_in(pushed(events, {.how = how}))),
              joined_events(events, standing(events, events.size(), {}), how, always));
  }
}

/// Each record of the stream on `side`, with its partners or padded.
Pairs looked_up(const Events& events, int side, std::array<As, 2> roles) {
  Pairs wanted;
  for (std::int64_t i = 0; i < std::ssize(events); ++i) {
    if (events[i].side != side || events[i].gone) continue;
    const std::size_t before = wanted.size();
    for (const std::int64_t j : standing(events, i, roles)) {
      if (j != none && events[j].side != side && events[i].key && events[j].key == events[i].key)
        wanted.push_back(side ? Pair(j, i) : Pair(i, j));
    }
    if (wanted.size() == before) wanted.push_back(side ? Pair(none, i) : Pair(i, none));
  }
  return wanted;
}

TEST(Stream, ARecordSeesTheTableAsItThenStands) {
  const Events events = random_events(600, 12);
  for (const int side : {0, 1}) {
    const std::array roles = {side ? As::table : As::stream, side ? As::stream : As::table};
    StreamOptions options{
        .how = side ? How::right : How::left, .left_as = roles[0], .right_as = roles[1]};
    (side ? options.left_key : options.right_key) = {"id"};
    EXPECT_EQ(pairs_in(pushed(events, options)), looked_up(events, side, roles));
  }
}

TEST(Stream, AVersionedTableAnswersAsOfEachRecordInTime) {
  const Events events = random_events(900, 12);
  std::vector<std::int64_t> in_time;
  std::int64_t now = -99;
  for (std::int64_t i = 0; const Event& event : events) {
    if (event.side == 1 || !event.gone) now = std::max(now, event.time.value_or(now));
    if (event.time.value_or(now) >= now - 6) in_time.push_back(i);
    ++i;
  }
  Pairs wanted;
  for (const std::int64_t i : in_time) {
    if (events[i].side == 1 || events[i].gone) continue;
    std::int64_t version = none;
    for (const std::int64_t j : in_time) {
      const Event& one = events[j];
      if (one.side == 1 && one.key && one.key == events[i].key && one.time &&
          one.time <= events[i].time && (version == none || one.time >= events[version].time))
        version = j;
    }
    wanted.emplace_back(i, version == none || events[version].gone ? none : version);
  }
  StreamOptions options{
      .how = How::left, .right_as = As::versioned, .time = "t", .grace = 6, .drop_late = true};
  EXPECT_EQ(sorted(pairs_in(pushed(events, options))), wanted);
  options.how = How::inner;
  std::erase_if(wanted, [](Pair row) { return row.second == none; });
  EXPECT_EQ(sorted(pairs_in(pushed(events, options))), wanted);
}

void expect_changelog(const Events& events, How how, std::array<As, 2> roles) {
  StreamOptions options{.how = how, .left_as = roles[0], .right_as = roles[1]};
  if (roles[0] == As::table) options.left_key = {"id"};
  if (roles[1] == As::table) options.right_key = {"id"};
  const Table changes = pushed(events, options);
  const std::vector<std::string> ops = shown(*changes->column(0));
  std::set<Pair> rows;
  for (std::size_t i = 0; const Pair& row : pairs_in(changes))
    ASSERT_TRUE(ops[i++] == "+" ? rows.insert(row).second : rows.erase(row) == 1);
  EXPECT_EQ(Pairs(rows.begin(), rows.end()),
            joined_events(events, standing(events, events.size(), roles), how, always));
  options.batch_rows = 1;
  EXPECT_TRUE(pushed(events, options)->Equals(*changes));
}

TEST(Stream, AChangelogAppliedIsTheJoinOfWhatStands) {
  for (const std::size_t count : {9, 60, 500}) {
    const Events events = random_events(count, count < 100 ? 3 : 40);
    for (const How how : stream_hows) expect_changelog(events, how, {As::table, As::table});
    for (const How how : {How::right, How::full})
      expect_changelog(events, how, {As::stream, As::table});
    for (const How how : {How::left, How::full})
      expect_changelog(events, how, {As::table, As::stream});
  }
}

TEST(Stream, KeysAndColumnsAreThoseOfTheBatchOperators) {
  const Table left = table({{"a", array(arrow::int8(), "[1, null, -1, 2]")},
                            {"b", strings(R"(["x", "y", null, ""])")},
                            {"t", array(arrow::float64(), "[0.1, 0.2, NaN, 0.7]")}});
  const Table right = table({{"a", array(arrow::uint64(), "[1, null, 18446744073709551615, 2]")},
                             {"b", dictionary(arrow::dictionary(arrow::int8(), arrow::utf8()),
                                              "[0, 1, null, null]", R"(["x", "y"])")},
                             {"t", array(arrow::float32(), "[0.25, 0.5, 0.5, 1]")}});
  for (const How how : stream_hows) {
    for (const bool nulls_equal : {false, true}) {
      EXPECT_EQ(
          lines(stream(left, right, {.on = {"a", "b"}, .how = how, .nulls_equal = nulls_equal})
                    ->to_table()),
          lines(join(left, right, {.on = {"a", "b"}, .how = how, .nulls_equal = nulls_equal})
                    ->to_table()));
      EXPECT_EQ(lines(stream(left, right,
                             {.on = {"a"},
                              .how = how,
                              .time = "t",
                              .before = 0,
                              .after = 0.3,
                              .nulls_equal = nulls_equal})
                          ->to_table()),
                lines(band(left, right,
                           {.time = "t",
                            .on = {"a"},
                            .before = 0,
                            .after = 0.3,
                            .how = how,
                            .nulls_equal = nulls_equal})
                          ->to_table()));
    }
  }
}

TEST(Stream, EveryTypeOfColumnOutlivesMergesAndCheckpoints) {
  const Folder folder;
  const Table rows = numbered("k", every_type());
  const auto batch = unwrap(arrow::TableBatchReader(*rows).Next());
  const auto keys = unwrap(table({{"k", ints("[2, 9, 0]")}})->CombineChunksToBatch());
  detail::Batches made;
  const auto make = [&] {
    return StreamJoin(keys->schema(), rows->schema(), {.on = {"k"}, .how = How::left},
                      [&](const auto& more) { made.push_back(more); });
  };
  StreamJoin first = make();
  for (int i = 0; i < 30; ++i) first.push_right(batch->Slice(i % 3, 1));
  first.save(folder / "state");
  StreamJoin second = make();
  second.restore(folder / "state");
  second.push_right(batch);
  second.push_left(keys);
  second.finish();
  const auto wanted = join(unwrap(arrow::Table::FromRecordBatches({keys})),
                           unwrap(arrow::Table::FromRecordBatches(detail::Batches(11, batch))),
                           {.on = {"k"}, .how = How::left});
  EXPECT_EQ(lines(unwrap(arrow::Table::FromRecordBatches(made))), lines(wanted->to_table()));
}

TEST(Stream, StateFollowsTheWindowAndSpillsAtTheMemoryLimit) {
  const std::vector<std::int64_t> numbers = consecutive(0, 300'000);
  const Table rows = numbered("t", {{"k", array_of(Keys(numbers.begin(), numbers.end()))}});
  const Context small{.memory_limit = 1};
  const auto windowed =
      stream(rows, rows, {.on = {"k"}, .time = "t", .before = 50, .after = 50}, small);
  EXPECT_EQ(windowed->count(), 300'000);
  EXPECT_THAT(windowed->stats().notes, testing::IsEmpty());
  const auto whole = stream(rows->Slice(299'000), rows, {.on = {"k"}}, small);
  EXPECT_EQ(whole->count(), 1000);
  EXPECT_THAT(whole->stats().notes, testing::ElementsAre(testing::HasSubstr("on disk")));
}

TEST(Stream, ACheckpointThatIsDamagedOrAnothersIsRefused) {
  const Folder folder;
  const auto schema = arrow::schema({{"k", arrow::int64()}});
  const auto make = [&](How how) {
    return StreamJoin(schema, schema, {.on = {"k"}, .how = how}, [](const auto&) {});
  };
  make(How::left).save(folder / "state");
  EXPECT_THAT([&] { make(How::full).restore(folder / "state"); },
              fails(ErrorKind::wrong_call, "another query", "how left", "how full"));
  const std::string good = folder.get("state");
  for (std::size_t place = 0; place < good.size(); place += 37) {
    std::string bad = good;
    bad[place] ^= 1;
    for (const std::string& bytes : {bad, good.substr(0, place)})
      EXPECT_THAT([&] { make(How::left).restore(folder.put("bad", bytes)); },
                  fails(ErrorKind::bad_data, "bad: it is damaged"));
  }
}

}  // namespace
}  // namespace tenon::test
