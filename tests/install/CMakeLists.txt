# A user's project: it knows only the installed sdm or, with SDM_GIT_URL, a repository.
cmake_minimum_required(VERSION 3.25)
project(uses_sdm CXX)

if(SDM_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(sdm GIT_REPOSITORY ${SDM_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(sdm)
else()
  find_package(sdm REQUIRED)
  find_package(sdm REQUIRED COMPONENTS core)
endif()

add_executable(recall recall.cc)
target_link_libraries(recall PRIVATE sdm::client)
add_executable(core core.cc)
target_link_libraries(core PRIVATE sdm::core)
