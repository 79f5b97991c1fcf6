#include "host/cli/stream_reports.hpp"

#include <fstream>
#include <sstream>

#include "host/cli/read_options.hpp"
#include "host/cli/reports.hpp"

namespace tenon::cli {
namespace {

std::string as_sentence(const StreamReport& report) {
  std::ostringstream text;
  text << "stream time " << (report.stream_time.empty() ? "none" : report.stream_time) << "; state "
       << (report.state_memory_bytes >> 20) << " MB in memory, " << (report.state_disk_bytes >> 20)
       << " MB on disk; " << report.late_records << " late, " << report.dead_letters
       << " undecodable";
  for (const StreamReport::Partition& partition : report.partitions) {
    if (partition.number == 0) text << "; lag of " << partition.input << ':';
    text << ' ' << (partition.lag ? std::to_string(*partition.lag) : "unknown");
  }
  return std::move(text).str();
}

std::string as_json_line(const StreamReport& report) {
  using namespace std::chrono;
  std::ostringstream json;
  json << R"({"unix_ms":)"
       << duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count()
       << R"(,"stream_time":)"
       << (report.stream_time.empty() ? "null" : quoted_json(report.stream_time))
       << R"(,"state_memory_bytes":)" << report.state_memory_bytes << R"(,"state_disk_bytes":)"
       << report.state_disk_bytes << R"(,"late_records":)" << report.late_records
       << R"(,"dead_letters":)" << report.dead_letters << R"(,"partitions":[)";
  for (const char* comma = ""; const StreamReport::Partition& partition : report.partitions) {
    json << std::exchange(comma, ",") << R"({"input":)" << quoted_json(partition.input)
         << R"(,"partition":)" << partition.number << R"(,"offset":)" << partition.offset
         << R"(,"lag":)" << (partition.lag ? std::to_string(*partition.lag) : "null") << '}';
  }
  return std::move(json).str() + "]}\n";
}

}  // namespace

std::function<void(const StreamReport&)> stream_reporter(const std::string& path) {
  if (path.empty()) return [](const StreamReport& report) { print_notice(as_sentence(report)); };
  // Opened each time, so that the file can be rotated.
  const auto append = [path](const std::string& line) {
    if (!(std::ofstream(path, std::ios::app) << line << std::flush))
      throw Error(ErrorKind::io, "cannot write the report " + file_name(path) + ": " +
                                     std::generic_category().message(errno));
  };
  std::string first_line;
  if (std::filesystem::is_regular_file(path) && std::getline(std::ifstream(path), first_line))
    detail::require_call(first_line.starts_with(R"({"unix_ms":)"),
                         "--report adds to a file of reports, and " + file_name(path) + " is none");
  append("");
  return [append](const StreamReport& report) { append(as_json_line(report)); };
}

}  // namespace tenon::cli
