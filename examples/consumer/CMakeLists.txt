# A program of your own that uses tenon: an installed one, or with -DTENON_GIT_URL=..., a fetched one.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(TENON_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tenon GIT_REPOSITORY ${TENON_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(tenon)
else()
  find_package(tenon REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE tenon::tenon)
