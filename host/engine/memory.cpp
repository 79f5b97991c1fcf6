#include "host/engine/memory.hpp"

#include <arrow/buffer.h>
#include <sys/mman.h>

#include <new>

namespace tenon::detail {
namespace {

constexpr std::size_t huge_page = 2 << 20;

class MappedBuffer final : public arrow::MutableBuffer {
 public:
  explicit MappedBuffer(std::size_t bytes)
      : length_((bytes / huge_page + 2) * huge_page),
        map_(mmap(nullptr, length_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (map_ == MAP_FAILED) throw std::bad_alloc();
    madvise(map_, length_, MADV_HUGEPAGE);  // only a hint
    void* start = map_;
    std::size_t room = length_;
    data_ = static_cast<std::uint8_t*>(std::align(huge_page, bytes, start, room));
    size_ = capacity_ = static_cast<std::int64_t>(bytes);
    is_mutable_ = true;
  }
  ~MappedBuffer() override { munmap(map_, length_); }

 private:
  std::size_t length_;
  void* map_;
};

}  // namespace

BufferPtr allocate(std::size_t bytes) {
  if (bytes >= 2 * huge_page) return std::make_shared<MappedBuffer>(bytes);
  return unwrap(arrow::AllocateBuffer(static_cast<std::int64_t>(bytes)));
}

}  // namespace tenon::detail
