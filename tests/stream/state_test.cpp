// Neither threads, nor the disk, nor checkpoints may change a stream's rows or their order.
#include <sys/stat.h>

#include <map>

#include "host/sql/lowering/script.hpp"
#include "host/stream/runtime/stream_operator.hpp"
#include "tests/stream/runs.hpp"

namespace tenon::test {
namespace {

/// Times are a little out of order, and now and then leap.
Table event_table(const std::string& name, std::size_t rows, std::int64_t first_time = 0) {
  std::mt19937_64 random(name[0]);
  std::array<Keys, 3> columns;
  for (std::int64_t now = first_time; columns[0].size() < rows; now += random() % 200 ? 1 : 90) {
    columns[0].push_back(random() % 30 ? Key(now - random() % 15) : Key());
    columns[1].emplace_back(random() % 90);
    columns[2].emplace_back(random() % 8 == 0);
  }
  const ArrayPtr times = array_of(columns[0]);
  return numbered(name, {{"k", text_of(draw(random, rows, consecutive(0, 40)))},
                         {"t", times},
                         {"real", detail::cast(times, arrow::float64())},
                         {"id", array_of(columns[1])},
                         {"gone", detail::cast(array_of(columns[2]), arrow::boolean())}});
}

class StreamState : public StreamRuns {
 protected:
  static Start joining(const Table& left, const Table& right, const StreamOptions& options) {
    return [=](const Delivery& delivery, const Context& context, const detail::Limits& limits) {
      detail::StreamQuery query = detail::one_join(left, right, options, context);
      query.limits = limits;
      return detail::stream_rows(query, delivery, context);
    };
  }

  Table check(StreamOptions options) const {
    options.on = {"k"};
    options.delete_column = "gone";
    if (!options.time) options.time = "t";
    return expect_one_result(joining(left, right, options), left->num_rows() + right->num_rows());
  }

  Table check_query(const std::string& query, int inputs) const {
    return expect_one_result(
        [&](const Delivery& delivery, const Context& context, const detail::Limits& limits) {
          const SqlOptions options{.tables = {{"l", Input(left)}, {"r", Input(right)}},
                                   .time = {"t"},
                                   .grace = 10,
                                   .drop_late = true,
                                   .delivery = delivery};
          return detail::sql_within(limits, query, options, context).rows;
        },
        inputs * left->num_rows());
  }

  Table left = event_table("l", 900);
  Table right = event_table("r", 900);
};

TEST_F(StreamState, OfWindows) {
  check({.before = 30, .after = 60, .grace = 10, .drop_late = true});
  check({.how = How::full, .before = -3, .after = 200, .grace = 10, .drop_late = true});
  check({.how = How::right, .time = "real", .before = 2.5, .after = 9.1, .drop_late = true});
}

TEST_F(StreamState, OfStreamsWithNoWindow) { check({.how = How::full}); }

TEST_F(StreamState, OfTables) {
  check({.how = How::left, .right_as = As::table});
  check({.left_as = As::table, .left_key = {"id"}});
}

TEST_F(StreamState, OfATableThatStandsStill) {
  left = event_table("l", 1500, 150);
  right = event_table("r", 300);
  check({.how = How::left, .right_as = As::table, .nulls_equal = true});
  std::swap(left, right);
  check({.left_as = As::table});
}

TEST_F(StreamState, OfChangelogs) {
  check({.how = How::full, .left_as = As::table, .right_as = As::table});
  check({.how = How::full, .left_as = As::table, .right_as = As::table, .left_key = {"id"}});
  check({.how = How::right, .right_as = As::table});
}

TEST_F(StreamState, OfNullKeysThatLieOverDifferentBytes) {
  for (Table* side : {&left, &right}) {
    const auto ids = (*side)->GetColumnByName("id")->chunk(0)->data()->Copy();
    ids->buffers[0] = (*side)->GetColumnByName("gone")->chunk(0)->data()->buffers[1];
    ids->null_count = arrow::kUnknownNullCount;
    *side =
        unwrap((*side)->SetColumn(0, arrow::field("k", arrow::int64()),
                                  std::make_shared<arrow::ChunkedArray>(arrow::MakeArray(ids))));
  }
  check({.how = How::full, .left_as = As::table, .right_as = As::table});
}

TEST_F(StreamState, OfVersionedTables) {
  check({.how = How::left, .right_as = As::versioned, .grace = 10, .drop_late = true});
  check({.right_as = As::versioned, .grace = 5000});
}

TEST_F(StreamState, OfOpenAggregates) {
  const std::string select = "SELECT STREAM k, window_end, count(*), sum(id), max(concat(id)), l ";
  check_query(select + "FROM l GROUP BY TUMBLE(300), k", 1);
  check_query(select + "FROM l GROUP BY SLIDING(50), k", 1);
  check_query(
      "SELECT STREAM (id - 9.5)::decimal(4, 1) d, gone, count(*) FROM l "
      "GROUP BY SLIDING(500), gone, (id % 4 - 2)::double, d",
      1);
}

TEST_F(StreamState, OfSeveralJoins) {
  check_query(R"(WITH names AS (SELECT id, r FROM r)
      SELECT STREAM a.k, window_start, count(*), sum(b.r), max(n.r) FROM l a
      LEFT JOIN r b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + 20
      ASOF JOIN r v ON a.k = v.k AND a.t >= v.t JOIN names n ON n.id = a.id
      GROUP BY TUMBLE(100), a.k)",
              3);
}

TEST_F(StreamState, OfEveryTypeOfColumn) {
  const Table types = numbered("k", every_type());
  const Table keys = table({{"k", ints("[2, 9, 0, 1]")}});
  const Start start = joining(keys, types, {.on = {"k"}, .how = How::full});
  EXPECT_EQ(shown(start({}, {}, limits_for(Kept::on_disk))->to_table()),
            shown(start({}, {}, {})->to_table()));
}

/// At each left record, gives how much its key's state holds. A timer takes a little away.
class Tallying final : public co::KeyedProcess {
 public:
  void open(co::Setup& setup) override {
    id_ = setup.right<std::int64_t>("id");
    setup.add<std::string_view>("state");
  }
  void declare(co::States& states) override {
    last_ = states.value<co::Record>("last");
    ids_ = states.list<std::int64_t>("ids");
    counts_ = states.map<std::string, double>("counts");
  }
  void right(const co::Record& record, co::KeyedState& key) override {
    const std::string digit = std::to_string(*record[id_] % 3);
    key.set(last_, record);
    key.add(ids_, *record[id_]);
    key.set(counts_, digit, key.get(counts_, digit).value_or(0) + 1);
    if (key.time()) key.set_timer(*key.time() / 50 * 50 + 100);
    if (*record[id_] == 7) key.forget();
  }
  void left(const co::Record& record, co::KeyedState& key) override {
    std::string text;
    for (const std::int64_t id : key.get(ids_)) text += std::to_string(id) + ' ';
    for (const auto& [digit, count] : key.get(counts_))
      text += digit + ':' + std::to_string(static_cast<int>(count)) + ' ';
    key.collect(record, key.get(last_).value_or(co::Record()), {text});
  }
  void timer(co::KeyedState& key) override {
    key.clear(ids_);
    key.erase(counts_, "0");
    if (const auto last = key.get(last_)) key.collect({}, *last, {"timer"});
  }

 private:
  co::Column<std::int64_t> id_;
  co::ValueState<co::Record> last_;
  co::ListState<std::int64_t> ids_;
  co::MapState<std::string, double> counts_;
};

TEST_F(StreamState, OfAFunction) {
  check({.how = How::full, .grace = 10, .function = std::make_shared<Tallying>()});
}

TEST_F(StreamState, AFunctionsValuesListsAndMaps) {
  left = table({{"k", ints("[1, 2, 1, 1]")}, {"t", ints("[5, 6, 150, 170]")}});
  right = table({{"k", ints("[1, 1, null, 1, 1]")},
                 {"t", ints("[1, 2, 3, 4, 160]")},
                 {"id", ints("[5, 3, 1, 8, 7]")}});
  EXPECT_EQ(shown(stream(left, right,
                         {.on = {"k"},
                          .how = How::full,
                          .time = "t",
                          .function = std::make_shared<Tallying>(),
                          .select = {"id", "state"}})
                      ->to_table()),
            "id=8 state=5 3 8 0:1 2:2 ; id=null state=; id=8 state=timer; id=1 state=timer; "
            "id=8 state=2:2 ; id=null state=");
}

TEST_F(StreamState, APushedJoinSavesWhatIsOnDiskInOneFile) {
  const std::vector<std::int64_t> numbers = consecutive(0, 200'000);
  const auto batch = unwrap(
      table({{"k", array_of(Keys(numbers.begin(), numbers.end()))}})->CombineChunksToBatch());
  std::int64_t rows = 0;
  std::vector<std::string> notes;
  const auto make = [&] {
    return StreamJoin(
        batch->schema(), batch->schema(), {.on = {"k"}, .right_as = As::table},
        [&](const auto& more) { rows += more->num_rows(); },
        {.notice = [&](const std::string& note) { notes.push_back(note); }, .memory_limit = 1});
  };
  const Folder folder;
  StreamJoin join = make();
  join.push_right(batch);
  join.push_right(batch->Slice(0, 5));
  join.save(folder / "state");
  join = make();
  join.restore(folder / "state");
  join.push_left(batch->Slice(199'000));
  EXPECT_EQ(rows, 1000);
  EXPECT_EQ(notes.size(), 2);
  EXPECT_THAT(folder.names(), testing::ElementsAre("state"));
}

std::map<ino_t, std::uintmax_t> sizes_of_files(const std::filesystem::path& folder) {
  std::map<ino_t, std::uintmax_t> sizes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    struct stat about{};
    if (entry.is_regular_file() && stat(entry.path().c_str(), &about) == 0)
      sizes[about.st_ino] = entry.file_size();
  }
  return sizes;
}

TEST_F(StreamState, ACheckpointWritesOnlyWhatHasChanged) {
  std::mt19937_64 random(1);
  const std::vector<std::int64_t> pool = scattered(random, 51'200);
  Keys keys(pool.begin(), pool.end());
  for (int changes = 0; changes < 512; ++changes) keys.emplace_back(pool[random() % pool.size()]);
  const Start start = joining(table({{"k", ints("[]")}}), numbered("r", {{"k", array_of(keys)}}),
                              {.on = {"k"}, .right_as = As::table, .batch_rows = 128});
  // Either gives too few files for a compaction, which would rewrite some at a moment of its own.
  for (const auto& [memory, spills] : {std::pair(7'000'000, true), {400'000'000, false}}) {
    const Folder folder;
    const Delivery delivery{.output = folder / "out/", .checkpoint = folder / "state"};
    const detail::Limits limits{.block_bytes = 4096, .partition_bytes = memory};
    std::stop_source stop;
    const auto progress = [&](const Progress& so_far) {
      if (so_far.rows_read == pool.size()) stop.request_stop();
    };
    EXPECT_THAT(
        [&] { start(delivery, {.progress = progress, .stop = stop.get_token()}, limits)->count(); },
        fails(ErrorKind::cancelled, "stopped"));
    // Links keep the old files' numbers from being used again.
    copy(folder / "state", folder / "before",
         std::filesystem::copy_options::recursive |
             std::filesystem::copy_options::create_hard_links);
    const auto rest = start(delivery, {}, limits);
    rest->count();
    EXPECT_EQ(rest->stats().notes.size(), spills);
    const auto before = sizes_of_files(folder / "before");
    std::uintmax_t all = 0;
    std::uintmax_t written = 0;
    for (const auto& [file, bytes] : sizes_of_files(folder / "state")) {
      all += bytes;
      written += before.contains(file) ? 0 : bytes;
    }
    EXPECT_GT(written, 0);
    EXPECT_LT(written, all / 10);
  }
}

}  // namespace
}  // namespace tenon::test
