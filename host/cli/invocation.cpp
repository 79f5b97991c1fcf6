#include "host/cli/invocation.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <iostream>

#include "host/backend/common/backend.hpp"
#include "host/cli/arguments.hpp"
#include "host/cli/progress_bar.hpp"
#include "host/cli/read_options.hpp"
#include "host/cli/reports.hpp"
#include "host/cli/terminal.hpp"
#include "host/io/files/write.hpp"

namespace tenon::cli {
namespace {

constexpr std::uint64_t preview_rows = 20;
constexpr std::uint64_t most_preview_rows = 10'000;

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 120;
}

}  // namespace

Invocation::Invocation(CLI::App& command, LibraryOptions options, std::stop_token stop)
    : limit_(options.limit), context_{.stop = std::move(stop), .gpu = 0} {
  if (options.nulls_equal)
    command.add_flag("--nulls-equal", *options.nulls_equal, "Null keys match each other");
  if (options.keys_as_text) {
    command.add_flag("--keys-as-text", *options.keys_as_text,
                     "Compare the keys' text, whatever their types");
  }

  if (options.normalize) {
    const auto set = [normalize = options.normalize](const std::string& given) {
      for (const auto& [name, other] : parse_names("--normalize", given))
        normalize->*detail::value_named(detail::names_of(*normalize), "--normalize", name) = true;
    };
    command
        .add_option_function<std::string>("--normalize", set,
                                          "Differences between text keys that do not count")
        ->type_name("case,space,unicode");
  }

  command.option_defaults()->group("Result");
  auto* output = command
                     .add_option("-o,--output", output_,
                                 "Write it here, in the format of the extension; DIR/ gets parts")
                     ->type_name("PATH");
  add_choice(command, "--format", write_.format, detail::names_of(Format{}),
             "The format (on a pipe: csv)");
  command
      .add_option("--compression", write_.compression,
                  "Parquet codec: snappy (default), zstd, gzip, brotli, lz4, none")
      ->type_name("CODEC");
  add_number(command, "--row-group-size", write_.row_group_rows, std::int64_t{1},
             "The most rows in a Parquet row group (262144)");
  add_number(command, "--part-rows", write_.part_rows, std::int64_t{1},
             "About how many rows each file of a folder gets (8388608)");
  add_names(command, "--partition-by", write_.partition_by, "Write name=value folders, under DIR/")
      ->type_name("COLUMNS");
  command.add_flag("--plain-encodings", write_.plain_encodings,
                   "Parquet for readers that misread the delta encodings");
  command.add_flag("--spreadsheet", write_.spreadsheet,
                   "CSV that is safe to open in one: no text runs as a formula");
  add_names(command, "--select", options.select, "Keep these result columns; new=old renames")
      ->type_name("COLUMNS");
  if (options.suffix) {
    command.add_option("--suffix", *options.suffix,
                       "For right columns whose name clashes (_right)");
  }
  command.add_flag("--count", count_, "Print the number of rows, and make none")->excludes(output);
  add_number(command, "--limit", options.limit, std::uint64_t{0}, "Stop after N rows");
  add_number(command, "--max-rows", options.max_rows, std::uint64_t{0},
             "Fail if there would be more than N rows");

  inputs_.emplace(command);

  command.option_defaults()->group("Running");
  const auto set_device = [this](const std::string& given) {
    detail::parse_device("--device", given, context_);
  };
  command
      .add_option_function<std::string>(
          "--device", set_device,
          "auto (default) takes the GPU for large jobs; gpu never falls back; gpu:N picks one")
      ->type_name(detail::choices_in(detail::names_of(Device{})));
  add_number(command, "--threads", context_.threads, 1, "At most N threads (all usable cores)");
  const auto set_memory = [this](const std::string& given) {
    context_.memory_limit = parse_bytes("--memory-limit", given);
  };
  command
      .add_option_function<std::string>(
          "--memory-limit", set_memory,
          "Such as 2GB; larger work is partitioned (80% of the memory)")
      ->type_name("SIZE");
  command
      .add_option("--temp-dir", context_.temp_dir,
                  "Where partitions and piped input wait (the system's folder)")
      ->type_name("DIR");
  command.add_flag("--explain", explain_, "Print the plan, and run nothing");
  command
      .add_flag("--stats{text}", stats_,
                "Rows, device and time per step, on stderr; or --stats=json")
      ->check(CLI::IsMember({"text", "json"}).description(""));
  command.add_flag("--quiet", quiet_, "No progress bar");
}

std::pair<std::string, WriteOptions> Invocation::take_output() {
  writes_itself_ = true;
  return {output_, write_};
}

std::string Invocation::deliver(Rows& rows, std::optional<std::uint64_t> shown) {
  if (explain_) {
    return printable_lines(rows.explain() + (count_ || writes_itself_
                                                 ? ""
                                                 : detail::explain_write(rows, output_, write_)));
  }
  if (writes_itself_) {
    rows.count();
  } else if (count_) {
    return std::to_string(rows.count()) + '\n';
  } else if (shown) {
    return preview(*rows.to_table(), static_cast<std::int64_t>(*shown), terminal_width());
  } else {
    write(rows, output_, write_);
  }
  return "";
}

void Invocation::run(const Call& call, bool is_repeatable) {
  const auto start = std::chrono::steady_clock::now();
  inputs_->settings.temp_dir = context_.temp_dir;
  inputs_->settings.memory_limit = context_.memory_limit;
  inputs_->settings.threads = context_.threads;
  context_.count_unmatched = !stats_.empty();
  const bool rows_to_terminal = output_ == "-" && !count_ && !explain_ && isatty(STDOUT_FILENO);
  if (rows_to_terminal && (write_.format == Format::parquet || write_.format == Format::arrow)) {
    throw Error(ErrorKind::wrong_call, "that format is not text. Give -o FILE, or a pipe");
  }
  const bool previews = rows_to_terminal && !write_.format;
  const std::uint64_t shown = std::min(limit_.value_or(preview_rows), most_preview_rows);
  // One row more tells whether there are more.
  if (previews && limit_ != shown) limit_ = shown + 1;

  ProgressBar bar;
  if (!quiet_ && isatty(STDERR_FILENO) && (previews || !rows_to_terminal)) {
    context_.progress = [&bar](const Progress& progress) { bar.show(progress); };
  }
  context_.notice = [&bar](const std::string& note) {
    bar.wipe();
    print_notice(note);
  };
  if (suggests_diagnosis_)
    context_.on_no_match = [this] {
      context_.notice("no row found a partner. --diagnose shows why");
    };
  detail::leave_gpu_selected();
  // CUDA takes some tenths of a second to start, which passes while the inputs are opened.
  [[maybe_unused]] const std::future<void> starting =
      context_.device == Device::gpu ? detail::start_gpu(*context_.gpu) : std::future<void>();
  std::shared_ptr<Rows> rows;
  std::string answer;
  const auto work = [&] {
    rows = nullptr;
    rows = call(context_);
    inputs_->finish_opening();
    answer = rows ? deliver(*rows, previews ? std::optional(shown) : std::nullopt) : report_;
  };
  // With a limit, rows that would change a type may never be read.
  std::error_code absent;
  const bool may_start_again =
      is_repeatable && !explain_ && !limit_ &&
      (count_ || (output_ != "-" && !std::filesystem::is_other(output_, absent)));
  may_start_again ? inputs_->try_samples_first(work) : work();
  bar.wipe();
  print(answer);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (!stats_.empty() && !explain_ && rows)
    std::cerr << (stats_ == "json" ? stats_as_json : describe_stats)(rows->stats(), taken.count());
}

}  // namespace tenon::cli
