tenon_program(make_samples examples make_samples.cpp)
tenon_program(consumer examples consumer/main.cpp)
tenon_program(paid_in_parts examples paid_in_parts.cpp)
tenon_program(tpcds_q3 examples tpcds_q3.cpp)

# A plugin needs tenon's headers, and nothing to link.
add_library(tenon_examples MODULE nearest_payment.cpp nearest_payment_scan.cpp)
tenon_compile_settings(tenon_examples)
target_include_directories(tenon_examples PRIVATE ${PROJECT_SOURCE_DIR}/include)
add_dependencies(tenon_command tenon_examples)

if(TENON_HAS_CUDA)
  tenon_program(device_join examples device_join.cpp)
  tenon_program(close_points examples)
  tenon_cuda_sources(close_points close_points.cu)
endif()
