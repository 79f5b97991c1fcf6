set(TENON_HOST_INCLUDE_DIRS ${TENON_XXHASH_INCLUDE_DIR} ${TENON_PEGTL_INCLUDE_DIR}
    $<$<BOOL:${TENON_HAS_KAFKA}>:${TENON_KAFKA_INCLUDE_DIR}>
    $<$<BOOL:${TENON_HAS_ROCKSDB}>:${TENON_ROCKSDB_INCLUDE_DIR}>)
set_property(SOURCE stream/rocksdb/database.cpp DIRECTORY . ${PROJECT_SOURCE_DIR}
             PROPERTY COMPILE_DEFINITIONS TENON_ROCKSDB_SONAME="${TENON_ROCKSDB_SONAME}")
# With -Og, g++ cannot inline what xxHash's streaming functions insist on.
set_property(SOURCE io/files/checkpoint_file.cpp DIRECTORY . ${PROJECT_SOURCE_DIR}
             PROPERTY COMPILE_DEFINITIONS $<$<CONFIG:Debug>:XXH_NO_INLINE_HINTS=1>)
# g++ 12 loses track of which alternative Arrow's FieldRef holds.
set_property(SOURCE ops/sort/sort.cpp DIRECTORY . ${PROJECT_SOURCE_DIR}
             PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-free-nonheap-object>)

# From the bottom up. A layer also sees what the layers that it uses see.
tenon_layer(host/base USES kernels/portable)
tenon_layer(host/column USES host/base)
tenon_layer(host/keys USES host/column)

tenon_layer(host/backend/common USES host/keys)
tenon_layer(host/backend/cpu USES host/backend/common)
tenon_layer(host/backend/gpu NEEDS TENON_HAS_CUDA USES host/backend/common kernels/graph kernels/cross kernels/range)
tenon_layer(host/backend/tables NEEDS TENON_HAS_CUDA USES host/backend/gpu kernels/parquet)

tenon_layer(host/exec/runtime USES host/column)
tenon_layer(host/exec/plan USES host/exec/runtime host/backend/common)
tenon_layer(host/exec/spill USES host/exec/plan)

tenon_layer(host/ops/common USES host/exec/spill)
tenon_layer(host/ops/expr USES host/ops/common)
tenon_layer(host/ops/functions USES host/ops/expr)
tenon_layer(host/ops/aggregate USES host/ops/expr)
tenon_layer(host/ops/sort USES host/ops/expr)
tenon_layer(host/ops/window USES host/ops/aggregate host/ops/sort)
tenon_layer(host/ops/udj USES host/ops/expr)
tenon_layer(host/ops/probe USES host/ops/udj)
tenon_layer(host/ops/range USES host/ops/probe host/ops/aggregate)
tenon_layer(host/ops/join USES host/ops/range)
tenon_layer(host/ops/cross_group USES host/ops/udj)
tenon_layer(host/ops/graph USES host/ops/join host/ops/cross_group)

tenon_layer(host/io/common USES host/exec/plan)
tenon_layer(host/io/text USES host/io/common)
tenon_layer(host/io/csv USES host/io/text)
tenon_layer(host/io/json USES host/io/text)
tenon_layer(host/io/ipc USES host/io/common)
tenon_layer(host/io/parquet USES host/io/json)
tenon_layer(host/io/parquet_writing USES host/io/parquet)
tenon_layer(host/io/avro USES host/io/json)
tenon_layer(host/io/registry COLD USES host/io/json)
tenon_layer(host/io/kafka NEEDS TENON_HAS_KAFKA USES host/io/registry)
tenon_layer(host/io/lake COLD USES host/io/json)
tenon_layer(host/io/files USES host/io/csv host/io/lake host/ops/sort)

tenon_layer(host/stream/rocksdb NEEDS TENON_HAS_ROCKSDB USES host/base)
tenon_layer(host/stream/store USES host/stream/rocksdb host/exec/runtime)
tenon_layer(host/stream/state USES host/stream/store host/ops/common host/io/common)
tenon_layer(host/stream/join USES host/stream/state)
tenon_layer(host/stream/function USES host/stream/state)
tenon_layer(host/stream/checkpoint USES host/stream/join host/io/files)
tenon_layer(host/stream/runtime USES host/stream/checkpoint host/stream/function)

tenon_layer(host/sql/parser COLD USES host/ops/expr)
tenon_layer(host/sql/plan COLD USES host/sql/parser host/ops/window host/io/common)
tenon_layer(host/sql/optimizer COLD USES host/sql/plan)
tenon_layer(host/sql/binder COLD USES host/sql/optimizer host/ops/functions host/stream/runtime)
tenon_layer(host/sql/streaming COLD USES host/sql/binder)
tenon_layer(host/sql/lowering COLD USES host/sql/streaming host/ops/join host/ops/cross_group)

tenon_layer(host/api COLD USES host/sql/binder host/ops/join host/ops/cross_group)

set(json_target tenon_host_io_json)
if(CMAKE_UNITY_BUILD)
  set(json_target tenon)
  tenon_host_settings(tenon)
  target_include_directories(tenon PRIVATE ${PROJECT_SOURCE_DIR})
endif()
target_include_directories(${json_target} SYSTEM PRIVATE ${TENON_SIMDJSON_DIR})
target_sources(tenon PRIVATE $<TARGET_OBJECTS:tenon_simdjson>)
if(TENON_HAS_KAFKA)
  target_link_libraries(tenon PRIVATE ${TENON_KAFKA_LIBRARY})
  # The wheel's libparquet exports an OpenSSL of its own. Unless the system's is loaded first,
  # librdkafka's TLS gets parts of both, and crashes.
  find_library(TENON_SSL_LIBRARY libssl.so.3)
  find_library(TENON_CRYPTO_LIBRARY libcrypto.so.3)
  if(TENON_ARROW_LIBRARIES MATCHES "pyarrow" AND TENON_SSL_LIBRARY AND TENON_CRYPTO_LIBRARY)
    target_link_options(tenon INTERFACE
      "-Wl,--push-state,--no-as-needed,${TENON_SSL_LIBRARY},${TENON_CRYPTO_LIBRARY},--pop-state")
  endif()
endif()

if(TENON_COMMAND)
  find_package(CLI11 CONFIG REQUIRED)
  tenon_program(tenon_command .
    cli/arguments.cpp cli/commands.cpp cli/generate.cpp cli/inputs.cpp cli/invocation.cpp
    cli/main.cpp
    cli/pair_commands.cpp cli/progress_bar.cpp cli/read_options.cpp cli/reports.cpp cli/signals.cpp
    cli/sql_command.cpp cli/stream_command.cpp cli/stream_options.cpp cli/stream_reports.cpp
    cli/terminal.cpp)
  tenon_compile_as_one(tenon_command)
  tenon_optimise_less(tenon_command)
  set_target_properties(tenon_command PROPERTIES OUTPUT_NAME tenon)
  target_compile_definitions(tenon_command PRIVATE TENON_VERSION="${PROJECT_VERSION}")
  target_link_libraries(tenon_command PRIVATE CLI11::CLI11)
endif()
