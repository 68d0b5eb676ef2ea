# The CUDA back end compiled as plain C++, under AddressSanitizer and UBSan. Its "device" is host
# memory. The few files of the library that name the back end are compiled again with it switched
# on, and the linker prefers them to the library's own.
file(GLOB tests CONFIGURE_DEPENDS *.cc)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cu)
list(FILTER kernels EXCLUDE REGEX "/src/cuda/(driver|sort)\\.cu$")
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)

set(callers "")
foreach(source IN LISTS sources)
  file(STRINGS ${source} mentions REGEX "FOVEAL_(IF|WITH)_CUDA")
  if(mentions OR source MATCHES "/op\\.cc$")
    list(APPEND callers ${source})
  endif()
endforeach()

add_executable(foveal_cuda_on_host ${tests} ${kernels} ${callers})
foveal_use_internals(foveal_cuda_on_host)
target_compile_definitions(foveal_cuda_on_host PRIVATE FOVEAL_WITH_CUDA)
target_include_directories(foveal_cuda_on_host PRIVATE .. ../cpp runtime)
target_link_libraries(foveal_cuda_on_host PRIVATE foveal::foveal GTest::gmock GTest::gtest_main)

set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
set_source_files_properties(${kernels} host_sort.cc recording_runtime.cc PROPERTIES
  COMPILE_OPTIONS "${sanitizers}")
target_compile_options(foveal_cuda_on_host PRIVATE -O0 -g1 -fno-strict-aliasing)
target_link_options(foveal_cuda_on_host PRIVATE ${sanitizers})

add_test(NAME foveal_cuda_on_host COMMAND foveal_cuda_on_host --gtest_brief=1)
