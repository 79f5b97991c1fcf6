find_package(Threads REQUIRED)
find_package(TBB CONFIG QUIET)
find_path(TENON_XXHASH_INCLUDE_DIR xxhash.h)
find_path(TENON_PEGTL_INCLUDE_DIR tao/pegtl.hpp)
if(NOT TBB_FOUND OR NOT TENON_XXHASH_INCLUDE_DIR OR NOT TENON_PEGTL_INCLUDE_DIR)
  message(FATAL_ERROR "tenon needs oneTBB, xxHash and PEGTL 3 "
                      "(Debian: libtbb-dev libxxhash-dev tao-pegtl-dev). "
                      "${PROJECT_SOURCE_DIR}/scripts/install-deps installs them.")
endif()

find_library(TENON_KAFKA_LIBRARY rdkafka)
find_path(TENON_KAFKA_INCLUDE_DIR librdkafka/rdkafka.h)
if(TENON_KAFKA_LIBRARY AND TENON_KAFKA_INCLUDE_DIR)
  set(TENON_HAS_KAFKA ON)
else()
  message(STATUS "tenon: building without Kafka (Debian: librdkafka-dev)")
endif()

# It is loaded at run time, by the name that the linker would have recorded.
find_library(TENON_ROCKSDB_LIBRARY librocksdb.so)
find_path(TENON_ROCKSDB_INCLUDE_DIR rocksdb/c.h)
if(TENON_ROCKSDB_LIBRARY AND TENON_ROCKSDB_INCLUDE_DIR)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${TENON_ROCKSDB_LIBRARY} OUTPUT_VARIABLE headers)
  string(REGEX MATCH "SONAME +([^\n]+)" TENON_HAS_ROCKSDB "${headers}")
  set(TENON_ROCKSDB_SONAME ${CMAKE_MATCH_1})
endif()
if(NOT TENON_HAS_ROCKSDB)
  message(STATUS "tenon: building without RocksDB, so a stream's state must fit in memory (Debian: librocksdb-dev)")
endif()
