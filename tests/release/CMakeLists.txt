# The first release's examples, taken from git as they were, pass the tests of today's.
set(release 6fe9efe)
set(old ${CMAKE_CURRENT_BINARY_DIR}/${release})
if(NOT EXISTS ${old})
  execute_process(COMMAND git archive --output ${old}.tar ${release} examples include
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    add_test(NAME Release COMMAND sh -c "echo 'this checkout lacks commit ${release}'; exit 77")
    set_tests_properties(Release PROPERTIES SKIP_RETURN_CODE 77)
    return()
  endif()
  file(ARCHIVE_EXTRACT INPUT ${old}.tar DESTINATION ${old})
endif()

function(tenon_released_program name)
  tenon_program(released_${name} tests/release ${ARGN})
  set_target_properties(released_${name} PROPERTIES OUTPUT_NAME ${name})
endfunction()

# A program is built again, with today's headers. A plugin is not, so it has the release's.
tenon_released_program(consumer ${old}/examples/consumer/main.cpp)
tenon_released_program(make_samples ${old}/examples/make_samples.cpp)
tenon_released_program(tpcds_q3 ${old}/examples/tpcds_q3.cpp)
add_library(released_plugin MODULE ${old}/examples/nearest_payment.cpp ${old}/examples/nearest_payment_scan.cpp)
tenon_warnings(released_plugin)
target_include_directories(released_plugin PRIVATE ${old}/include)
set_target_properties(released_plugin PROPERTIES OUTPUT_NAME tenon_examples)

add_test(NAME Release COMMAND ${pytest} ${PROJECT_SOURCE_DIR}/tests/cli -k "example or checkpoint_of_format")
set_tests_properties(Release PROPERTIES ENVIRONMENT
                     "TENON=$<TARGET_FILE:tenon_command>;TENON_EXAMPLES=${CMAKE_CURRENT_BINARY_DIR}")

if(TENON_HAS_CUDA)
  tenon_released_program(device_join ${old}/examples/device_join.cpp)
  tenon_released_program(close_points)
  tenon_cuda_sources(released_close_points ${old}/examples/close_points.cu)
  tenon_test_gpu_examples(Release released_)
endif()
