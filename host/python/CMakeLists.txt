# The package is put together in python/ of the build, where scripts/python finds it.
if(NOT SKBUILD)
  set(python ${PROJECT_SOURCE_DIR}/scripts/python)
  execute_process(COMMAND ${python} -c "import sys; print(sys.executable, end='')"
                  OUTPUT_VARIABLE Python_EXECUTABLE COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${python} -c "import nanobind; print(nanobind.cmake_dir(), end='')"
                  OUTPUT_VARIABLE nanobind_DIR COMMAND_ERROR_IS_FATAL ANY)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/tenon)
nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS NB_DOMAIN tenon
                    device_tables.cpp groups.cpp interchange.cpp module.cpp operators.cpp streams.cpp
                    waiting.cpp)
tenon_compile_settings(tenon_python)
tenon_compile_as_one(tenon_python)
target_compile_definitions(tenon_python PRIVATE TENON_VERSION="${PROJECT_VERSION}")
target_link_libraries(tenon_python PRIVATE tenon::tenon)
target_link_options(tenon_python PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                              INSTALL_RPATH_USE_LINK_PATH ON)

file(MAKE_DIRECTORY ${package}/bin)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tenon tenon/*)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tenon/${source} ${package}/${source} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/tenon ${package}/bin/tenon SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${package}/include SYMBOLIC)

# Installed only when the component is named.
set(wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS tenon_python DESTINATION tenon ${wheel})
install(TARGETS tenon_command DESTINATION tenon/bin ${wheel})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION tenon ${wheel})
if(TENON_HAS_ROCKSDB)
  set(loaded "\"--load=${TENON_ROCKSDB_LIBRARY}\"")
endif()
install(CODE "
  set(root \"\${CMAKE_INSTALL_PREFIX}/tenon\")
  execute_process(COMMAND \"${Python_EXECUTABLE}\" \"${PROJECT_SOURCE_DIR}/scripts/carry_libraries.py\"
                          --rename ${loaded} \"\${root}/lib\" \"\${root}/licenses\" \"\${root}/bin/tenon\"
                          \"\${root}/$<TARGET_FILE_NAME:tenon_python>\"
                  COMMAND_ERROR_IS_FATAL ANY)" ${wheel})
