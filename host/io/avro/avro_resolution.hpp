// Avro's schema resolution: a value that was written with one schema, as another would have it.
#pragma once

#include "host/io/avro/avro_type.hpp"

namespace tenon::detail {

/// Appends the next value of `bytes` to `out`. Fields go by name or alias, and one that the writer
/// lacks gets its default. Throws if the reader cannot hold this value.
void resolve_avro(AvroBytes& bytes, const AvroType& writer, const AvroType& reader,
                  std::string& out);

}  // namespace tenon::detail
