foreach(name library_tour live_join make_samples paid_in_parts time_joins tpcds_q3)
  tenon_program(${name} examples ${name}.cpp)
  tenon_optimise_less(${name})
endforeach()
tenon_program(consumer examples consumer/main.cpp)

# A plugin needs tenon's headers, and nothing to link.
add_library(tenon_examples MODULE nearest_payment.cpp nearest_payment_scan.cpp)
tenon_compile_settings(tenon_examples)
target_include_directories(tenon_examples PRIVATE ${PROJECT_SOURCE_DIR}/include)
add_dependencies(tenon_command tenon_examples)

if(TENON_HAS_CUDA)
  tenon_program(device_join examples device_join.cpp)
  tenon_program(device_time examples device_time.cpp)
  tenon_program(close_points examples)
  tenon_cuda_sources(close_points close_points.cu)
endif()
