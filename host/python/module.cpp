// tenon._native: the library's calls, for the Python package to build on. _native.pyi has its
// types.
#include "host/base/compute.hpp"
#include "host/io/files/bad_rows_file.hpp"
#include "host/python/device_tables.hpp"
#include "host/python/groups.hpp"
#include "host/python/interchange.hpp"
#include "host/python/job.hpp"
#include "host/python/operators.hpp"
#include "host/python/streams.hpp"
#include "host/sql/lowering/script.hpp"

namespace tenon::python {
namespace {

/// One reading of an operator's rows, by one thread at a time.
class Run {
 public:
  Run(const std::string& name, const std::vector<Input>& inputs, nb::dict given)
      : rows_(start(name, inputs, Settings(std::move(given)))) {}

  detail::SchemaPtr schema() const { return rows_->schema(); }
  Stats stats() const { return rows_->stats(); }
  int gpu() const { return gpu_; }
  Input as_input() { return rows_.use(); }
  void include(const Run& input) { job_.include(input.job_); }
  Table collect() {
    return {job_.run([&] { return rows_.use()->to_table(); })};
  }
  DeviceTable to_device() {
    return job_.run([&] { return rows_.use()->to_device(); });
  }
  std::uint64_t count() {
    return job_.run([&] { return rows_.use()->count(); });
  }
  nb::bytes explain() {
    const std::string plan = job_.run([&] { return rows_.use()->explain(); });
    return nb::bytes(plan.data(), plan.size());
  }

  std::optional<Table> next() {
    const detail::BatchPtr batch = job_.run([&] { return detail::unwrap(rows_.use()->Next()); });
    if (!batch) return {};
    return Table{detail::unwrap(arrow::Table::FromRecordBatches({batch}))};
  }

  void write_to(const std::filesystem::path& path, nb::dict given) {
    WriteOptions options;
    Settings settings(std::move(given));
    settings("format", options.format)("compression", options.compression)("row_group_size",
                                                                           options.row_group_rows);
    settings("part_rows", options.part_rows)("spreadsheet", options.spreadsheet);
    settings("plain_encodings", options.plain_encodings)("partition_by", options.partition_by)
        .finish();
    job_.run([&] {
      write(*rows_.use(), path, options);
      return true;
    });
  }

 private:
  std::shared_ptr<Rows> start(const std::string& name, const std::vector<Input>& inputs,
                              Settings settings) {
    const Context context = job_.context_of(settings, inputs);
    gpu_ = context.gpu.value_or(0);
    const Call call = call_for(name, inputs, settings);
    settings.finish();
    return job_.run([&] { return call(context); });
  }

  Job job_;
  int gpu_ = 0;
  Threaded<Rows> rows_;
};

Input open_path(const std::filesystem::path& path, bool edges, nb::dict given, nb::handle types) {
  Job job;
  ReadOptions options{.notice = job.listener(), .spelling = as_keyword};
  Settings settings(std::move(given));
  settings("delimiter", options.delimiter)("nulls", options.nulls)("decimal", options.decimal_mark);
  settings("date_order", options.date_order)("temp_dir", options.temp_dir);
  std::optional<std::string> quote;
  std::optional<std::filesystem::path> bad_rows_path;
  settings("quote", quote)("escape", options.escape)("header", options.header);
  settings("columns", options.column_names)("skip", options.skip)("encoding", options.encoding);
  settings("all_text", options.all_text)("bad_rows", bad_rows_path)("threads", options.threads)
      .finish();
  detail::require_call(!quote || quote->size() == 1 || quote == "none",
                       "quote is one character, or \"none\"");
  if (quote) options.quote = quote == "none" ? '\0' : quote->front();
  std::optional<detail::BadRowsFile> bad_rows;
  if (bad_rows_path) options.bad_rows = bad_rows.emplace(*bad_rows_path).taking_from(path);
  const detail::SchemaPtr typed =
      types.is_none() ? arrow::schema(arrow::FieldVector{}) : import_schema(types);
  for (const auto& field : typed->fields()) options.casts[field->name()] = field->type();
  Input input = job.run([&] { return (edges ? open_edges : open)(path, options); });
  for (const auto& field : typed->fields())
    detail::find_column(input.schema()->field_names(), field->name(), path);
  if (bad_rows) bad_rows->commit();
  return input;
}

nb::dict steps_of(const std::vector<Stats::Step>& steps) {
  nb::dict all;
  for (const Stats::Step& step : steps)
    all[step.name.c_str()] = nb::make_tuple(step.rows, step.seconds);
  return all;
}

nb::list operators_of(const Run& run) {
  nb::list all;
  for (const Stats stats = run.stats(); const Stats::Operator& one : stats.operators) {
    all.append(nb::make_tuple(nb::bytes(one.name.data(), one.name.size()), one.depth, one.rows,
                              one.device, one.spilled_bytes, steps_of(one.steps)));
  }
  return all;
}

nb::dict stats_of(const Run& run) {
  const Stats stats = run.stats();
  nb::dict all;
  all["device"] = stats.device;
  all["threads"] = stats.threads;
  all["rows"] = stats.result_rows;
  all["spilled_bytes"] = stats.spilled_bytes;
  all["steps"] = steps_of(stats.steps);
  return all;
}

nb::tuple describe_devices() {
  const Devices found = devices();
  nb::list gpus;
  for (const Gpu& gpu : found.gpus)
    gpus.append(nb::make_tuple(gpu.name, gpu.capability, gpu.memory_bytes));
  return nb::make_tuple(found.cpu_threads, gpus, found.why_no_gpu);
}

void raise_typed(const Error& error) {
  const std::string text = error.message().text(as_keyword);
  const nb::object raised =
      nb::module_::import_("tenon._errors")
          .attr("error_of")(static_cast<int>(error.kind()), nb::bytes(text.data(), text.size()));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise_typed(error);
  }
}

void define(nb::module_& module) {
  nb::set_leak_warnings(false);  // Python need not free what is alive at exit
  nb::register_exception_translator(translate);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(end_other_threads_work));
  // Now, under the GIL: a child that was forked in the midst of it would wait for it for ever.
  detail::register_compute_functions();
  module.attr("version") = TENON_VERSION;
  module.def("inserts", [](const std::string& script) { return detail::has_insert(script); });
  module.def("devices", describe_devices);
  module.def("release_gpu_memory", release_gpu_memory);
  define_device_tables(module);
  define_groups(module);
  define_streams(module);

  nb::class_<Input>(module, "Input")
      .def_static("from_stream", import_stream)
      .def_static("from_batch", import_batch)
      .def_static("from_path", open_path, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("is_whole",
           [](const Input& input) { return detail::Source::of(input)->extent({}).whole; })
      .def("column",
           [](const Input& input, const std::string& name) {
             return detail::find_column(input.schema()->field_names(), name, "an input");
           })
      .def("names", [](const Input& input) { return input.schema()->field_names(); });

  nb::class_<Table>(module, "Table")
      .def("__len__", [](const Table& table) { return table.rows->num_rows(); })
      .def("as_input", [](const Table& table) { return Input(table.rows); })
      .def(
          "__arrow_c_stream__",
          [](const Table& table, nb::handle /*requested*/) { return export_table(table.rows); },
          nb::arg("requested_schema").none() = nb::none());

  nb::class_<Run>(module, "Run")
      .def(nb::init<const std::string&, const std::vector<Input>&, nb::dict>())
      .def("schema", [](const Run& run) { return export_schema(*run.schema()); })
      .def("names", [](const Run& run) { return run.schema()->field_names(); })
      .def("collect", &Run::collect)
      .def("gpu", &Run::gpu)
      .def("to_device", &Run::to_device)
      .def("count", &Run::count)
      .def("explain", &Run::explain)
      .def("next", &Run::next)
      .def("write", &Run::write_to)
      .def("as_input", &Run::as_input)
      .def("include", &Run::include)
      .def("operators", operators_of)
      .def("stats", stats_of);
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_native, module) { tenon::python::define(module); }  // NOLINT
