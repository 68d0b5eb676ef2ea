cmake_minimum_required(VERSION 3.22)
project(foveal VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "The operators around a vision network")

option(FOVEAL_CUDA "Build the CUDA back end" OFF)
option(FOVEAL_PYTHON "Build the Python extension" OFF)
option(FOVEAL_TESTS "Build the C++ tests" OFF)
option(FOVEAL_TEST_CUDA_ON_HOST "With the tests, run the CUDA kernels on the host under ASan" OFF)
option(FOVEAL_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(FOVEAL_WERROR "Treat warnings as errors" OFF)
set(FOVEAL_SANITIZE "" CACHE STRING "Sanitizers for everything, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/CompileOptions.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
add_library(foveal STATIC ${sources})
add_library(foveal::foveal ALIAS foveal)
target_compile_features(foveal PUBLIC cxx_std_20)
target_include_directories(foveal PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(foveal PRIVATE JPEG::JPEG Threads::Threads)
foveal_use_internals(foveal)

set(FOVEAL_CUDA_VERSION "")
if(FOVEAL_CUDA)
  include(cmake/Cuda.cmake)
endif()
set_source_files_properties(src/runtime/build_info.cc PROPERTIES COMPILE_DEFINITIONS
  "FOVEAL_VERSION=\"${PROJECT_VERSION}\";FOVEAL_CUDA_VERSION=\"${FOVEAL_CUDA_VERSION}\"")

if(FOVEAL_PYTHON)
  add_subdirectory(python)
endif()
if(FOVEAL_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  if(FOVEAL_TEST_CUDA_ON_HOST)
    add_subdirectory(tests/cuda_on_host)
  endif()
endif()
if(FOVEAL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
