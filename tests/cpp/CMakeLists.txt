file(GLOB_RECURSE tests CONFIGURE_DEPENDS *.cc)
list(FILTER tests EXCLUDE REGEX "/interface/caller\\.cc$")
add_executable(foveal_tests ${tests})
foveal_use_internals(foveal_tests)
target_include_directories(foveal_tests PRIVATE .)
if(FOVEAL_SANITIZE OR CMAKE_CROSSCOMPILING_EMULATOR)
  set_source_files_properties(core/context_test.cc PROPERTIES COMPILE_DEFINITIONS FOVEAL_SUPERVISED)
endif()
target_link_libraries(foveal_tests PRIVATE foveal::foveal GTest::gmock GTest::gtest_main JPEG::JPEG
  PNG::PNG)
add_test(NAME foveal_tests COMMAND foveal_tests --gtest_brief=1)

# It sees only what an installed foveal offers.
add_executable(foveal_caller interface/caller.cc)
foveal_enable_warnings(foveal_caller)
target_link_libraries(foveal_caller PRIVATE foveal::foveal)

# The tests' own code need not be fast, and compiles in a fraction of the time like this.
target_compile_options(foveal_tests PRIVATE -O0)
target_compile_options(foveal_caller PRIVATE -O0)
