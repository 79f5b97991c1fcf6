// What a build without RocksDB has in its place.
#include "host/stream/rocksdb/database.hpp"

namespace tenon::detail {

bool has_rocksdb() { return false; }

std::unique_ptr<Database> open_rocksdb(const std::filesystem::path& /*folder*/,
                                       std::int64_t /*memory*/) {
  throw Error(ErrorKind::io,
              "this build keeps no state on disk. Build it again with librocksdb-dev");
}

}  // namespace tenon::detail
