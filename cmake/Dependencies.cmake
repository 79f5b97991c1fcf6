find_package(TBB CONFIG QUIET)
find_path(TENON_XXHASH_INCLUDE_DIR xxhash.h)
if(NOT TBB_FOUND OR NOT TENON_XXHASH_INCLUDE_DIR)
  message(FATAL_ERROR "tenon needs oneTBB and xxHash (Debian: libtbb-dev libxxhash-dev). "
                      "${PROJECT_SOURCE_DIR}/scripts/install-deps installs them.")
endif()
