// What a user-defined join is written with. It needs neither tenon's library nor Arrow, so the same
// class serves `tenon::udj` and, with TENON_UDJ, a plugin. docs/udj.md is the guide.
#pragma once

#include <functional>
#include <memory>

#include "tenon/udf/out.hpp"
#include "tenon/udf/setup.hpp"

namespace tenon::udf {

/// One instance a worker, used by one thread at a time. What it throws ends the run.
class Join {
 public:
  virtual ~Join() = default;
  /// Binds the columns to read, and declares the result's.
  virtual void setup(Setup& setup) = 0;
  /// Once for every key on either side, so one group may be empty.
  virtual void join(Key key, Group left, Group right, Out& out) = 0;
  /// Also after a failure or an early stop, if `setup` succeeded.
  virtual void close() {}
};

/// A residual predicate. It is called once, to bind columns, and returns the test for a pair, which
/// is called on every worker at once.
using Where = std::function<std::function<bool(Pair)>(Setup&)>;

namespace detail {

/// No exception crosses the C interface.
template <class Work>
void guarded(const tenon_host& host, Work work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    host.fail(host.self, error.what());
  } catch (...) {
    host.fail(host.self, "an exception of unknown type");
  }
}

template <class Function>
struct Instance {
  Function function;
  Out out;

  static Function make(const void* data) {
    if constexpr (std::is_base_of_v<Join, Function>) {
      return Function();
    } else {
      return Function(data);
    }
  }

  static void* setup(const void* data, const tenon_host* host) {
    void* made = nullptr;
    guarded(*host, [&] {
      std::unique_ptr<Instance> self(new Instance{make(data), Out(*host)});
      Setup setup(*host, &self->out);
      self->function.setup(setup);
      made = self.release();
    });
    return made;
  }

  static void run(void* instance, tenon_groups* groups) {
    auto& self = *static_cast<Instance*>(instance);
    guarded(self.out.host(), [&] {
      const tenon_groups all = *groups;
      for (std::uint32_t i = 0; i < all.count && !__atomic_load_n(all.stop, __ATOMIC_RELAXED);
           ++i) {
        groups->current = i;
        const Group left(all.columns, TENON_LEFT, all.starts[0][i], all.starts[0][i + 1]);
        const Group right(all.columns, TENON_RIGHT, all.starts[1][i], all.starts[1][i + 1]);
        self.out.begin_group(i, left, right);
        self.function.join(Key(all.columns, i), left, right, self.out);
      }
      self.out.discard_row();
      self.out.flush();
    });
  }

  static void close(void* instance) {
    const std::unique_ptr<Instance> self(static_cast<Instance*>(instance));
    guarded(self->out.host(), [&] { self->function.close(); });
  }
};

/// The group loop is compiled with the function, so a group costs no indirect call.
template <class Function>
constexpr tenon_function table_of(const void* data = nullptr) {
  using Self = Instance<Function>;
  return {TENON_PLUGIN_VERSION, data, Self::setup, Self::run, Self::close};
}

}  // namespace detail
}  // namespace tenon::udf

/// Exports a `tenon::udf::Join` from a plugin, as `--function name`.
#define TENON_UDJ(name, Class)                                                      \
  extern "C" [[gnu::visibility("default")]] const tenon_function tenon_udj_##name = \
      tenon::udf::detail::table_of<Class>()
