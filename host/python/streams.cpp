#include "host/python/streams.hpp"

#include "host/column/batch.hpp"
#include "host/python/interchange.hpp"
#include "host/python/job.hpp"

namespace tenon::python {
namespace {

StreamOptions stream_options(Settings& settings) {
  StreamOptions options;
  settings("left_as", options.left_as)("right_as", options.right_as)("time", options.time);
  settings("before", options.before)("after", options.after)("grace", options.grace);
  settings("drop_late", options.drop_late)("delete_column", options.delete_column);
  settings("left_key", options.left_key)("right_key", options.right_key).read_common(options);
  return options;
}

Topic topic_of(Settings settings) {
  Topic topic;
  std::optional<nb::object> columns;
  settings("address", topic.address)("settings", topic.settings)("columns", columns);
  settings("avro_schema", topic.avro_schema)("schema_ids", topic.has_schema_ids);
  settings("schema_registry", topic.schema_registry)("from_end", topic.from_end);
  settings("stop_at_end", topic.stop_at_end).finish();
  if (columns) topic.columns = import_schema(columns->attr("__arrow_c_schema__")());
  return topic;
}

/// Keeps the rows of a push until Python takes them, as the join runs without the GIL.
class PushedJoin {
 public:
  PushedJoin(nb::handle left, nb::handle right, nb::dict given)
      : join_(start(import_schema(left), import_schema(right), Settings(std::move(given)))) {}

  detail::SchemaPtr schema() const { return join_->schema(); }

  /// As one batch, so that a push that is refused takes nothing.
  void push(bool is_left, const Table& records) {
    if (records.rows->num_rows() == 0) return;
    run([&](StreamJoin& join) {
      const detail::BatchPtr batch = detail::unwrap(records.rows->CombineChunksToBatch());
      is_left ? join.push_left(batch) : join.push_right(batch);
    });
  }
  void finish() { run(&StreamJoin::finish); }
  void save(const std::filesystem::path& file, const std::string& bookmark) {
    run([&](StreamJoin& join) { join.save(file, bookmark); });
  }
  std::string restore(const std::filesystem::path& file) {
    return job_.run([&] { return join_.use()->restore(file); });
  }

  Table take_rows() {
    return {detail::unwrap(arrow::Table::FromRecordBatches(schema(), std::exchange(rows_, {})))};
  }
  std::optional<Table> take_late() {
    if (late_.empty()) return {};
    return Table{detail::unwrap(arrow::Table::FromRecordBatches(std::exchange(late_, {})))};
  }

 private:
  std::shared_ptr<StreamJoin> start(const detail::SchemaPtr& left, const detail::SchemaPtr& right,
                                    Settings settings) {
    const Context context = job_.context_of(settings);
    StreamOptions options = stream_options(settings);
    bool keeps_late = false;
    settings("late", keeps_late).finish();
    if (keeps_late) options.late = [this](const detail::BatchPtr& rows) { late_.push_back(rows); };
    const OnRows keep = [this](const detail::BatchPtr& rows) { rows_.push_back(rows); };
    return job_.run(
        [&] { return std::make_shared<StreamJoin>(left, right, options, keep, context); });
  }

  void run(const std::function<void(StreamJoin&)>& step) {
    job_.run([&] {
      step(*join_.use());
      return true;
    });
  }

  Job job_;
  detail::Batches rows_;
  detail::Batches late_;
  Threaded<StreamJoin> join_;
};

}  // namespace

Call stream_call(const std::vector<Input>& inputs, Settings& settings) {
  std::vector<StreamInput> sides;
  std::size_t used = 0;
  for (const char* const name : {"left_topic", "right_topic"}) {
    std::optional<nb::dict> topic;
    settings(name, topic);
    sides.push_back(topic ? StreamInput(topic_of(Settings(*topic)))
                          : StreamInput(inputs.at(used++)));
  }
  return [sides, options = stream_options(settings)](const Context& context) {
    return stream(sides[0], sides[1], options, context);
  };
}

void define_streams(nb::module_& module) {
  nb::class_<PushedJoin>(module, "PushedJoin")
      .def(nb::init<nb::handle, nb::handle, nb::dict>())
      .def("schema", [](const PushedJoin& join) { return export_schema(*join.schema()); })
      .def("push", &PushedJoin::push)
      .def("finish", &PushedJoin::finish)
      .def("save", &PushedJoin::save)
      .def("restore", &PushedJoin::restore)
      .def("take_rows", &PushedJoin::take_rows)
      .def("take_late", &PushedJoin::take_late);
}

}  // namespace tenon::python
