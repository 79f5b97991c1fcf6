# Settings for this project's own targets. None of them reaches a program that links tenon.

find_program(TENON_CCACHE ccache)
if(TENON_CCACHE AND PROJECT_IS_TOP_LEVEL)
  # Without these settings ccache passes over every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${TENON_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${TENON_CCACHE})
endif()

function(tenon_warnings target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_EXTENSIONS OFF)
  # Debian 12's CMake does not know that nvcc has C++20, and ignores CUDA_STANDARD.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic>
    $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 -lineinfo -Xcompiler=-Wall,-Wextra>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # g++ 12 reports an impossible overlap in `"text" + std::string` (GCC bug 105329).
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
  endif()
  # g++ takes a source file that a unity build includes for a header.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  if(TENON_WERROR)
    set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ON)
  endif()
endfunction()

# For code above the library's layers, which may include any of them.
function(tenon_compile_settings target)
  tenon_warnings(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
endfunction()

# Most of a file's compile time goes on templates that its neighbours instantiate too. A target is
# therefore one C++ unit and one CUDA unit, and private names must differ within it.
function(tenon_compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # CMake does this for CUDA only from 3.31 on.
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX \\.cu$)
  if(sources)
    set_source_files_properties(${sources} PROPERTIES HEADER_FILE_ONLY ON)
    list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
    string(JOIN "" includes ${sources})
    file(CONFIGURE OUTPUT ${target}.cu CONTENT "${includes}")
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.cu)
  endif()
endfunction()

function(tenon_optimise_less target)
  target_compile_options(${target} PRIVATE $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>
    # Without this, g++ 12.4 refuses a header that was precompiled with -O3.
    $<$<AND:$<CONFIG:Release>,$<COMPILE_LANG_AND_ID:CXX,GNU>>:-fexpensive-optimizations>)
endfunction()

# The headers that most units include.
function(tenon_precompile target)
  foreach(header arrow/array.h arrow/builder.h arrow/compute/api_scalar.h arrow/record_batch.h arrow/scalar.h
                 arrow/table.h algorithm coroutine deque filesystem functional future map ranges set
                 sstream thread ${ARGN})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()

# A program of this project's, placed in the folder of the build that `folder` names.
function(tenon_program target folder)
  add_executable(${target} ${ARGN})
  tenon_compile_settings(${target})
  target_link_libraries(${target} PRIVATE tenon::tenon)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

# CUDA files for such a program, compiled apart so that it is still linked, and set up, as C++.
function(tenon_cuda_sources target)
  add_library(${target}_cuda OBJECT ${ARGN})
  tenon_compile_settings(${target}_cuda)
  target_include_directories(${target}_cuda PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_cuda>)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()
