find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE suites CONFIGURE_DEPENDS *_test.cpp)
list(FILTER suites EXCLUDE REGEX "/kernels/[^/]*$")
tenon_program(tenon_tests tests support/backends.cpp support/reference.cpp support/tables.cpp ${suites}
              kernels/pair_cursor_test.cpp kernels/search_test.cpp)
if(TENON_HAS_CUDA)
  target_sources(tenon_tests PRIVATE kernels/device_cross_test.cpp kernels/device_join_test.cpp
                                     kernels/device_table_test.cpp kernels/partition_test.cpp kernels/resources_test.cpp
                                     kernels/snappy_test.cpp)
  tenon_cuda_sources(tenon_tests kernels/cross_functors.cu)
endif()
tenon_precompile(tenon_tests gtest/gtest.h gmock/gmock.h random)
tenon_optimise_less(tenon_tests)
if(NOT CMAKE_UNITY_BUILD)
  set_target_properties(tenon_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endif()
# g++ 12 takes the constructor of std::stop_source for a read of uninitialised memory.
target_compile_options(tenon_tests PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized>)
target_link_libraries(tenon_tests PRIVATE GTest::gmock_main TBB::tbb)

# A test of the GPU has "Gpu" in its name, and is started by on-gpu.
set(on_gpu ${CMAKE_CURRENT_SOURCE_DIR}/on-gpu)
set(gpu_properties LABELS gpu SKIP_RETURN_CODE 77)
if(TENON_HAS_CUDA AND CUDAToolkit_VERSION_MAJOR EQUAL 13)
  # That is the runtime that gpusim stands in for.
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)
  list(APPEND gpu_properties ENVIRONMENT TENON_GPUSIM_CUDA=${toolkit})
  add_subdirectory(gpusim)
endif()
set_target_properties(tenon_tests PROPERTIES CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_SOURCE_DIR}/launch)
gtest_discover_tests(tenon_tests TEST_FILTER -*Gpu* NO_PRETTY_VALUES DISCOVERY_MODE POST_BUILD
                     DISCOVERY_TIMEOUT 60)
gtest_discover_tests(tenon_tests TEST_FILTER *Gpu* NO_PRETTY_VALUES DISCOVERY_MODE POST_BUILD
                     DISCOVERY_TIMEOUT 60 PROPERTIES ${gpu_properties})

# The scheduler again, under ThreadSanitizer, which no other sanitizer can stand beside.
if(NOT TENON_SANITIZE AND NOT CMAKE_UNITY_BUILD)
  file(GLOB runtime CONFIGURE_DEPENDS ../host/base/*.cpp ../host/exec/runtime/*.cpp)
  list(FILTER runtime EXCLUDE REGEX /thread_arena\.cpp$)
  add_executable(tenon_races exec/scheduler_test.cpp exec/plain_threads.cpp ../host/column/sizes.cpp ${runtime})
  tenon_compile_settings(tenon_races)
  target_include_directories(tenon_races PRIVATE ${PROJECT_SOURCE_DIR}/include)
  tenon_compile_as_one(tenon_races)
  target_compile_options(tenon_races PRIVATE -O1 -g1 -fsanitize=thread)
  target_link_options(tenon_races PRIVATE -fsanitize=thread)
  target_link_libraries(tenon_races PRIVATE tenon::arrow GTest::gmock_main TBB::tbb)
  # Its memory map does not allow for the random addresses of newer kernels.
  add_test(NAME Scheduler.ThreadSanitizer COMMAND setarch -R $<TARGET_FILE:tenon_races> --gtest_repeat=5)
  set_tests_properties(Scheduler.ThreadSanitizer PROPERTIES ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
endif()

if(TENON_COMMAND)
  function(tenon_gpu_test name)
    if(TENON_HAS_CUDA)
      add_test(NAME ${name} COMMAND ${on_gpu} ${ARGN})
      set_tests_properties(${name} PROPERTIES ${gpu_properties})
    endif()
  endfunction()
  function(tenon_test_gpu_examples name prefix)
    tenon_gpu_test(${name}.Gpu $<TARGET_FILE:${prefix}device_join>)
    set_tests_properties(${name}.Gpu PROPERTIES PASS_REGULAR_EXPRESSION "(^|\n).0, 1. .2, 1. \n$")
    tenon_gpu_test(${name}.ClosePoints.Gpu $<TARGET_FILE:${prefix}close_points>)
    set_tests_properties(${name}.ClosePoints.Gpu PROPERTIES PASS_REGULAR_EXPRESSION "(^|\n)1 of 4 pairs is close: .0, 2.\n$")
  endfunction()
  if(TENON_HAS_CUDA)
    tenon_test_gpu_examples(Example "")
  endif()

  # Every benchmark checks its answer, so each is run once, small.
  if(TENON_BENCHMARKS)
    set(once $<TARGET_FILE:tenon_bench> --rows=5000 --benchmark_min_time=0)
    add_test(NAME Benchmarks.Cpu COMMAND ${once} --benchmark_filter=^cpu/)
    tenon_gpu_test(Benchmarks.Gpu ${once} --benchmark_filter=^gpu/)
  endif()

  tenon_program(tenon_fuzz tests fuzz/parsers.cpp ../host/cli/arguments.cpp ../host/cli/terminal.cpp)
  tenon_compile_as_one(tenon_fuzz)
  tenon_optimise_less(tenon_fuzz)
  if(TENON_LIBFUZZER)
    target_link_options(tenon_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(tenon_fuzz PRIVATE fuzz/replay.cpp)
    add_test(NAME Fuzz.Corpus COMMAND tenon_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus)
  endif()

  if(TENON_HAS_KAFKA)
    add_library(fake_kafka MODULE cli/fake_kafka.cpp)
    tenon_compile_settings(fake_kafka)
  endif()

  set(pytest env TENON_PYTHON_DIR=${PROJECT_BINARY_DIR}/python ${PROJECT_SOURCE_DIR}/scripts/python -m pytest -q)
  add_test(NAME Command COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/cli -k "not test_sql and not test_gpu")
  add_test(NAME Command.Sql COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/cli -k test_sql)
  set_tests_properties(Command Command.Sql PROPERTIES ENVIRONMENT TENON=$<TARGET_FILE:tenon_command>)
  tenon_gpu_test(Command.Gpu env TENON=$<TARGET_FILE:tenon_command> ${pytest} -rs ${CMAKE_CURRENT_SOURCE_DIR}/cli -k test_gpu)
  if(TENON_BENCHMARKS AND toolkit)
    tenon_gpu_test(Bundle.Gpu env TENON_BUILD=${PROJECT_BINARY_DIR} ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/bundle)
  endif()

  if(NOT TENON_SANITIZE AND NOT CMAKE_UNITY_BUILD) # linters and sanitizers have today's examples
    add_subdirectory(release)
  endif()

  # The routes that build the library again are left to `make test-package`.
  set(routes find_package subproject)
  if(TENON_ARROW_LIBRARIES MATCHES "pyarrow")
    list(APPEND routes archive)
    if(TENON_PYTHON)
      list(APPEND routes wheel)
    endif()
  endif()
  if(TENON_PYTHON)
    add_test(NAME Python COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/python -k "not gpu")
    set(docs env TENON=$<TARGET_FILE:tenon_command> ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/docs)
    add_test(NAME Docs COMMAND ${docs} -k "not gpu")
    tenon_gpu_test(Docs.Gpu ${docs} -k gpu)
    tenon_gpu_test(Python.Gpu ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/python -k gpu)
  endif()
  foreach(route IN LISTS routes)
    add_test(NAME Package.${route} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check ${route} ${PROJECT_BINARY_DIR})
    set_tests_properties(Package.${route} PROPERTIES LABELS package)
  endforeach()
endif()

# What other builds have in place of a missing dependency must compile, too.
add_library(tenon_absent OBJECT ../host/backend/gpu/absent.cpp ../host/backend/tables/absent.cpp
                                ../host/io/kafka/absent.cpp ../host/stream/rocksdb/absent.cpp)
tenon_compile_settings(tenon_absent)
tenon_compile_as_one(tenon_absent)
target_link_libraries(tenon_absent PRIVATE tenon::tenon)
