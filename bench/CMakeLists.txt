find_package(benchmark CONFIG REQUIRED)

tenon_program(tenon_bench bench graphs.cpp main.cpp steps.cpp time.cpp workload.cpp)
tenon_compile_as_one(tenon_bench)
target_link_libraries(tenon_bench PRIVATE benchmark::benchmark)
if(TENON_HAS_CUDA)
  tenon_cuda_sources(tenon_bench thrust_join.cu)
  target_sources(tenon_bench PRIVATE device.cpp)
  target_compile_definitions(tenon_bench PRIVATE TENON_HAS_CUDA)

  tenon_program(tenon_lab bench lab/cases.cpp lab/main.cpp lab/races.cpp lab/report.cpp
                $<TARGET_OBJECTS:tenon_bench_cuda>)
  tenon_compile_as_one(tenon_lab)
  set_target_properties(tenon_lab PROPERTIES LINKER_LANGUAGE CXX)
endif()

tenon_program(tenon_h2o bench h2o.cpp)
