# A folder of the library is a layer: a target that sees the headers of the layers that it uses, and
# no others. An include that points the wrong way therefore fails the build.

function(tenon_layer_target folder variable)
  string(MAKE_C_IDENTIFIER "tenon_${folder}" target)
  set(${variable} ${target} PARENT_SCOPE)
endfunction()

# What every layer is compiled with, so that all can share one precompiled header.
function(tenon_layer_settings target)
  tenon_warnings(${target})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  # Otherwise position-independent code inlines no function that another library could replace.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
  if(TENON_HAS_CUDA)
    target_link_libraries(${target} PRIVATE CUDA::cudart)
  endif()
endfunction()

function(tenon_host_settings target)
  tenon_layer_settings(${target})
  target_link_libraries(${target} PRIVATE tenon::arrow TBB::tbb)
  target_include_directories(${target} SYSTEM PRIVATE ${TENON_HOST_INCLUDE_DIRS})
endfunction()

# tenon_layer(FOLDER [USES FOLDER...] [NEEDS VARIABLE] [COLD])
#
# Where the variable is false, the folder's absent.cpp stands in for its other sources.
# A COLD layer does no work for each row, and is optimised less.
function(tenon_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer COLD NEEDS USES)
  set(root ${PROJECT_SOURCE_DIR}/${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${root}/*.cpp ${root}/*.cu)
  if(layer_NEEDS AND NOT ${layer_NEEDS})
    list(FILTER sources INCLUDE REGEX /absent\\.cpp$)
  else()
    list(FILTER sources EXCLUDE REGEX /absent\\.cpp$)
  endif()

  # The layer's include folder holds one link, to its own sources.
  tenon_layer_target(${folder} target)
  set(view ${PROJECT_BINARY_DIR}/layers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${root} ${view}/${folder} SYMBOLIC)
  add_library(${target}_headers INTERFACE)
  target_include_directories(${target}_headers INTERFACE ${view})
  foreach(used IN LISTS layer_USES)
    tenon_layer_target(${used} lower)
    if(NOT TARGET ${lower}_headers OR lower STREQUAL target)
      message(FATAL_ERROR "${folder} uses ${used}, which is not declared below it")
    endif()
    target_link_libraries(${target}_headers INTERFACE ${lower}_headers)
  endforeach()

  if(NOT sources)
    return()
  elseif(CMAKE_UNITY_BUILD AND folder MATCHES ^host)
    target_sources(tenon PRIVATE ${sources}) # the linter reads all layers as one unit
    return()
  endif()
  # An object library, so that a program that links tenon need not enable CUDA itself.
  add_library(${target} OBJECT ${sources})
  tenon_compile_as_one(${target})
  if(layer_COLD)
    tenon_optimise_less(${target})
  endif()
  target_link_libraries(${target} PRIVATE ${target}_headers)
  target_sources(tenon PRIVATE $<TARGET_OBJECTS:${target}>)
  if(folder MATCHES ^kernels)
    tenon_layer_settings(${target})
    add_dependencies(tenon_kernels ${target})
  else()
    tenon_host_settings(${target})
    if(target STREQUAL tenon_host_base)
      tenon_precompile(${target})
    else()
      target_precompile_headers(${target} REUSE_FROM tenon_host_base)
    endif()
  endif()
endfunction()
