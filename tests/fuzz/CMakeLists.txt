if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "The fuzz targets need Clang's libFuzzer: configure with `--preset asan`.")
endif()

file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cc)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  foveal_use_internals(${name})
  target_include_directories(${name} PRIVATE ../cpp)
  target_link_libraries(${name} PRIVATE foveal::foveal JPEG::JPEG)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(decode_png_fuzzer PRIVATE PNG::PNG)

add_executable(write_jpeg_seeds write_jpeg_seeds.cc)
foveal_use_internals(write_jpeg_seeds)
target_include_directories(write_jpeg_seeds PRIVATE ../cpp)
target_link_libraries(write_jpeg_seeds PRIVATE JPEG::JPEG)

# Each for a few seconds from a fixed seed. What it finds goes to a folder that starts empty.
add_test(NAME write_jpeg_seeds COMMAND write_jpeg_seeds jpeg_seeds)
set_tests_properties(write_jpeg_seeds PROPERTIES FIXTURES_SETUP seeds)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  string(REGEX MATCH "jpeg" format ${name})
  add_test(NAME ${name} COMMAND sh -c
    "rm -rf $0.finds && mkdir $0.finds && exec ./$0 $0.finds $@" ${name}
    $<$<BOOL:${format}>:jpeg_seeds> -seed=1 -max_total_time=5 -len_control=0 -timeout=120)
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED seeds)
endforeach()
