if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Turing to Hopper, and PTX that the driver compiles for anything that is not listed.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90)
  set(has_default_architectures ON)
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)

include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  unset(CMAKE_CUDA_COMPILER CACHE)
  message(FATAL_ERROR "FOVEAL_CUDA needs nvcc, from CUDA 12 or later, on the PATH or in CUDACXX.")
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
set(FOVEAL_CUDA_VERSION ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR})
if(has_default_architectures AND FOVEAL_CUDA_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)  # Blackwell.
endif()

# The target is older than these variables, so it has not taken their values by itself.
set_target_properties(foveal PROPERTIES
  CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}"
  CUDA_RUNTIME_LIBRARY ${CMAKE_CUDA_RUNTIME_LIBRARY}
  CUDA_VISIBILITY_PRESET hidden)

include(${CMAKE_CURRENT_LIST_DIR}/CudaDigest.cmake)
foveal_cuda_sources(${PROJECT_SOURCE_DIR} checked)
foveal_digest(FOVEAL_CUDA_DIGEST ${checked})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${checked})

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/*.cu)
target_sources(foveal PRIVATE ${kernels})
target_link_libraries(foveal PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})

# No fused multiply-adds but the ones that are written, as on the CPU.
set(flags -std=c++20 --fmad=false --expt-relaxed-constexpr --threads=0 -Xcompiler=-ffp-contract=off)
target_compile_options(foveal PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")

if(FOVEAL_WERROR)
  # A register spill in any of our own kernels stops the build. sort.cu holds CUB's.
  list(FILTER kernels EXCLUDE REGEX "/sort\\.cu$")
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS
    "-Werror=all-warnings;-Xptxas=--warn-on-spills,--warning-as-error")
endif()
