file(GLOB_RECURSE tests CONFIGURE_DEPENDS *.cc)
add_executable(foveal_tests ${tests})
foveal_use_internals(foveal_tests)
target_include_directories(foveal_tests PRIVATE .)
set_source_files_properties(core/context_test.cc PROPERTIES
  COMPILE_DEFINITIONS "FOVEAL_SANITIZE=\"${FOVEAL_SANITIZE}\"")
target_link_libraries(foveal_tests PRIVATE foveal::foveal GTest::gmock GTest::gtest_main JPEG::JPEG)
# The tests' own code need not be fast, and compiles in a fraction of the time like this.
target_compile_options(foveal_tests PRIVATE -O0)

add_test(NAME foveal_tests COMMAND foveal_tests --gtest_brief=1)
