#include "host/ops/validate.hpp"

#include "host/engine/key_encoder.hpp"

namespace tenon::detail {

// The side is coded on its own terms: a repeated key counts even if the other side cannot hold it.
void require_unique_keys(const Side& side, const Columns& rows, bool keys_as_text, Run& run) {
  const auto timer = run.time("validate", rows.rows);
  Codes codes;
  const KeyEncoder encoder(rows.pick(side.keys), {.as_text = keys_as_text}, run.workers(), codes);
  const Vector<std::uint64_t> holders(rows.rows);
  const Dictionary distinct(codes.array, holders, run.workers());
  std::vector<bool> seen(rows.rows);
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    if (codes.values[row] == no_code) continue;
    if (seen[holders[row]]) {
      throw Error(ErrorKind::bad_data, "--validate failed: " + side.label() + " repeats the key " +
                                           side.describe_key(rows, row) + " in row " +
                                           std::to_string(row + 1));
    }
    seen[holders[row]] = true;
  }
}

}  // namespace tenon::detail
