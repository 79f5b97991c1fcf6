// RocksDB is loaded when it is first needed, so that it slows the start of no other job.
#include "host/stream/rocksdb/database.hpp"

#include <dlfcn.h>
#include <rocksdb/c.h>

namespace tenon::detail {
namespace {

void* rocksdb_library() {
  static void* const library = dlopen(TENON_ROCKSDB_SONAME, RTLD_NOW);
  return library;
}

void* rocksdb_function(const char* name) {
  void* const found = rocksdb_library() ? dlsym(rocksdb_library(), name) : nullptr;
  if (!found) throw Error(ErrorKind::io, "state on disk needs " TENON_ROCKSDB_SONAME);
  return found;
}

#define ROCKSDB(name)                                                                    \
  [] {                                                                                   \
    static auto* const function =                                                        \
        reinterpret_cast<decltype(&rocksdb_##name)>(rocksdb_function("rocksdb_" #name)); \
    return function;                                                                     \
  }()

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

/// Filters and indexes are in pieces, which share the cache, so memory does not grow with the data.
/// Levelled compaction rewrites a few small files at a time, so most are shared by two snapshots.
std::string rocksdb_settings(std::int64_t memory) {
  const std::int64_t buffer = std::clamp<std::int64_t>(memory / 4, 64 << 10, 64 << 20);
  return "create_if_missing=true; avoid_flush_during_shutdown=true; max_open_files=512;"
         "info_log_level=WARN_LEVEL; keep_log_file_num=1; stats_dump_period_sec=0; db_host_id=;"
         "level_compaction_dynamic_level_bytes=true; level0_file_num_compaction_trigger=8;"
         "compression=kLZ4Compression; allow_concurrent_memtable_write=false;"
         "optimize_filters_for_hits=true; write_buffer_size=" +
         std::to_string(buffer) + "; target_file_size_base=" + std::to_string(buffer) +
         "; max_bytes_for_level_base=" + std::to_string(8 * buffer) +
         "; block_based_table_factory={filter_policy=bloomfilter:10:false; partition_filters=true;"
         "index_type=kTwoLevelIndexSearch; cache_index_and_filter_blocks=true; block_cache=" +
         std::to_string(memory / 2) + "}";
}

class RocksDb final : public Database {
 public:
  RocksDb(const std::filesystem::path& folder, std::int64_t memory) : folder_(folder) {
    const Owned<rocksdb_options_t> options(ROCKSDB(options_create)(), ROCKSDB(options_destroy));
    ROCKSDB(get_options_from_string)
    (options.get(), rocksdb_settings(memory).c_str(), options.get(), Status(*this));
    handle_.reset(ROCKSDB(open)(options.get(), folder.c_str(), Status(*this)));
    ROCKSDB(writeoptions_disable_WAL)(writing_.get(), 1);
  }

  // In the order of their keys, each is inserted near the one before.
  void apply(const Changes& changes) override {
    std::vector<std::pair<std::string_view, std::optional<std::string_view>>> sorted;
    Changes::for_each(changes.bytes(),
                      [&](auto key, auto value) { sorted.emplace_back(key, value); });
    std::ranges::stable_sort(sorted, {}, [](const auto& change) { return change.first; });
    const Owned<rocksdb_writebatch_t> batch(ROCKSDB(writebatch_create)(),
                                            ROCKSDB(writebatch_destroy));
    std::size_t bytes = 0;
    const auto write = [&] {
      ROCKSDB(write)(handle_.get(), writing_.get(), batch.get(), Status(*this));
      ROCKSDB(writebatch_clear)(batch.get());
      bytes = 0;
    };
    for (const auto& [key, value] : sorted) {
      value ? ROCKSDB(writebatch_put)(batch.get(), key.data(), key.size(), value->data(),
                                      value->size())
            : ROCKSDB(writebatch_delete)(batch.get(), key.data(), key.size());
      bytes += key.size() + value.value_or("").size();
      if (bytes > 256 << 10) write();  // a batch cannot span two write buffers
    }
    if (bytes > 0) write();
  }

  std::optional<std::string> get(std::string_view key) override {
    const Owned<rocksdb_pinnableslice_t> found(
        ROCKSDB(get_pinned)(handle_.get(), reading_.get(), key.data(), key.size(), Status(*this)),
        ROCKSDB(pinnableslice_destroy));
    if (!found) return {};
    return std::string(bytes_of(ROCKSDB(pinnableslice_value), found.get()));
  }

  void scan(std::string_view from, std::string_view to, const VisitEntry& visit) override {
    walk(from, to, ROCKSDB(iter_seek_to_first), ROCKSDB(iter_next), visit);
  }
  void scan_back(std::string_view from, std::string_view to, const VisitEntry& visit) override {
    walk(from, to, ROCKSDB(iter_seek_to_last), ROCKSDB(iter_prev), visit);
  }

  void snapshot(const std::filesystem::path& folder) override {
    const Owned<rocksdb_checkpoint_t> maker(
        ROCKSDB(checkpoint_object_create)(handle_.get(), Status(*this)),
        ROCKSDB(checkpoint_object_destroy));
    ROCKSDB(checkpoint_create)(maker.get(), folder.c_str(), 0, Status(*this));
  }

  std::int64_t bytes_on_disk() override {
    std::uint64_t bytes = 0;
    ROCKSDB(property_int)(handle_.get(), "rocksdb.live-sst-files-size", &bytes);
    return static_cast<std::int64_t>(bytes);
  }

 private:
  /// The last argument of a call that may fail. It throws at the end of the statement.
  class Status {
   public:
    explicit Status(const RocksDb& owner) : folder_(owner.folder_) {}
    Status(const Status&) = delete;
    Status& operator=(const Status&) = delete;
    ~Status() noexcept(false) {
      const Owned<void> owned(text_, ROCKSDB(free));
      if (text_) throw Error(ErrorKind::io, "the state in " + file_name(folder_) + ": " + text_);
    }
    operator char**() { return &text_; }

   private:
    const std::filesystem::path& folder_;
    char* text_ = nullptr;
  };
  using Move = void (*)(rocksdb_iterator_t*);

  static std::string_view bytes_of(auto* function, const auto* handle) {
    std::size_t size = 0;
    const char* const start = function(handle, &size);
    return {start, size};
  }

  static Owned<rocksdb_readoptions_t> read_options() {
    return {ROCKSDB(readoptions_create)(), ROCKSDB(readoptions_destroy)};
  }

  // With its bounds, an iterator does not walk over the deleted entries beyond them.
  void walk(std::string_view from, std::string_view to, Move start, Move step,
            const VisitEntry& visit) {
    if (from >= to) return;
    const auto options = read_options();
    ROCKSDB(readoptions_set_iterate_lower_bound)(options.get(), from.data(), from.size());
    ROCKSDB(readoptions_set_iterate_upper_bound)(options.get(), to.data(), to.size());
    const Owned<rocksdb_iterator_t> at(ROCKSDB(create_iterator)(handle_.get(), options.get()),
                                       ROCKSDB(iter_destroy));
    for (start(at.get()); ROCKSDB(iter_valid)(at.get()); step(at.get())) {
      if (!visit(bytes_of(ROCKSDB(iter_key), at.get()), bytes_of(ROCKSDB(iter_value), at.get())))
        return;
    }
    ROCKSDB(iter_get_error)(at.get(), Status(*this));
  }

  std::filesystem::path folder_;
  Owned<rocksdb_t> handle_{nullptr, ROCKSDB(close)};
  Owned<rocksdb_readoptions_t> reading_ = read_options();
  Owned<rocksdb_writeoptions_t> writing_{ROCKSDB(writeoptions_create)(),
                                         ROCKSDB(writeoptions_destroy)};
};

}  // namespace

bool has_rocksdb() { return rocksdb_library() != nullptr; }

std::unique_ptr<Database> open_rocksdb(const std::filesystem::path& folder, std::int64_t memory) {
  return std::make_unique<RocksDb>(folder, memory);
}

}  // namespace tenon::detail
