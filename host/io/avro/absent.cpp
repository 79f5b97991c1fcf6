// What a build without the Avro C library has in place of its reader.
#include "host/io/readers.hpp"

std::unique_ptr<tenon::detail::FileReader> tenon::detail::avro_reader(const FilePtr& /*file*/) {
  throw Error(ErrorKind::wrong_call,
              "this build cannot read Avro. Build it again with libavro-dev and libjansson-dev");
}
