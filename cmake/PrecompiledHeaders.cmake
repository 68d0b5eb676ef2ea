# Without optimisation, most of a file's time goes to the standard headers.
set(headers algorithm any array atomic cmath cstring filesystem functional map memory mutex numeric
            optional ranges span sstream string variant vector)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND headers immintrin.h)
endif()
list(TRANSFORM headers REPLACE ".+" "<\\0>")
target_precompile_headers(foveal PRIVATE ${headers})
if(FOVEAL_TESTS)
  target_precompile_headers(foveal_tests PRIVATE ${headers} <random> <gmock/gmock.h>)
endif()
