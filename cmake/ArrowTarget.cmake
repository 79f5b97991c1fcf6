# Defines tenon::arrow, for the build and for the installed package.
if(NOT TARGET tenon::arrow)
  add_library(tenon::arrow INTERFACE IMPORTED GLOBAL)
  if(TENON_ARROW_LIBRARIES)
    target_include_directories(tenon::arrow INTERFACE ${TENON_ARROW_INCLUDE_DIR})
    target_link_libraries(tenon::arrow INTERFACE ${TENON_ARROW_LIBRARIES})
  else()
    target_link_libraries(tenon::arrow INTERFACE Parquet::parquet_shared
                                                 ArrowCompute::arrow_compute_shared Arrow::arrow_shared)
  endif()
endif()
