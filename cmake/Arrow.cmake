# Defines tenon::arrow, from the first of: an Arrow that CMake finds, Apache's pyarrow wheel, and
# conda-forge. The last two are fetched once into TENON_CACHE_DIR, and then set
# TENON_ARROW_INCLUDE_DIR and TENON_ARROW_LIBRARIES.

set(TENON_ARROW_VERSION 27.0.0)
set(TENON_ARROW_FROM system wheel conda CACHE STRING "Where to look for Arrow, in order")
if(DEFINED ENV{XDG_CACHE_HOME})
  set(TENON_CACHE_DIR $ENV{XDG_CACHE_HOME}/tenon CACHE PATH "Where fetched libraries are kept")
else()
  set(TENON_CACHE_DIR $ENV{HOME}/.cache/tenon CACHE PATH "Where fetched libraries are kept")
endif()

# Runs a command that fills `folder`, unless it has done so before.
function(tenon_fetch what folder)
  file(LOCK ${folder}.lock GUARD FUNCTION)
  if(EXISTS ${folder}/.complete)
    return()
  endif()
  message(STATUS "tenon: fetching ${what} into ${folder}")
  file(REMOVE_RECURSE ${folder})
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(failed)
    message(STATUS "tenon: that failed (${failed}): ${log}")
  else()
    file(TOUCH ${folder}/.complete)
  endif()
endfunction()

function(tenon_use_fetched folder include_dir library_dir)
  if(EXISTS ${folder}/.complete)
    set(TENON_ARROW_INCLUDE_DIR ${folder}/${include_dir} PARENT_SCOPE)
    list(TRANSFORM ARGN PREPEND ${folder}/${library_dir}/)
    set(TENON_ARROW_LIBRARIES ${ARGN} PARENT_SCOPE)
  endif()
endfunction()

string(REGEX REPLACE "^([0-9]+)\\..*" "so.\\100" so ${TENON_ARROW_VERSION})
set(libraries libparquet.${so} libarrow_compute.${so} libarrow.${so})
foreach(from IN LISTS TENON_ARROW_FROM)
  set(folder ${TENON_CACHE_DIR}/arrow-${TENON_ARROW_VERSION}-${from})
  if(from STREQUAL "system")
    find_package(Arrow CONFIG QUIET GLOBAL)
    if(Arrow_FOUND AND Arrow_VERSION VERSION_GREATER_EQUAL 24)
      foreach(part Parquet ArrowCompute)
        find_package(${part} CONFIG QUIET GLOBAL HINTS ${Arrow_DIR}/..)
      endforeach()
    endif()
  elseif(from STREQUAL "wheel")
    # Its libraries need no Python, so the wheel of any one Python version will do.
    tenon_fetch("Arrow ${TENON_ARROW_VERSION} (Apache's pyarrow wheel)" ${folder}
      python3 -m pip install --quiet --no-deps --no-compile --only-binary=:all:
              --python-version 3.12 --target ${folder} pyarrow==${TENON_ARROW_VERSION})
    tenon_use_fetched(${folder} pyarrow/include pyarrow ${libraries})
  elseif(from STREQUAL "conda")
    find_program(TENON_CONDA NAMES micromamba mamba conda)
    tenon_fetch("Arrow ${TENON_ARROW_VERSION} (conda-forge)" ${folder}
      ${TENON_CONDA} create --yes --quiet --prefix ${folder} --override-channels -c conda-forge
                     libarrow-compute=${TENON_ARROW_VERSION} libparquet=${TENON_ARROW_VERSION})
    # Conda's Arrow needs a newer C++ runtime than most systems have.
    tenon_use_fetched(${folder} include lib ${libraries} libstdc++.so.6)
  endif()
  if((TARGET Parquet::parquet_shared AND TARGET ArrowCompute::arrow_compute_shared) OR TENON_ARROW_LIBRARIES)
    message(STATUS "tenon: using Arrow from: ${from}")
    include(${CMAKE_CURRENT_LIST_DIR}/ArrowTarget.cmake)
    return()
  endif()
endforeach()
message(FATAL_ERROR "tenon needs Apache Arrow 24 or later, with Parquet and Compute. Install it, or "
                    "pip or micromamba so that it can be fetched.")
