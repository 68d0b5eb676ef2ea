set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

if(FOVEAL_SANITIZE)
  add_compile_options(-fsanitize=${FOVEAL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FOVEAL_SANITIZE})
endif()
if(FOVEAL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(FOVEAL_SANITIZE_QUICKLY)
  # Each vector operation is instrumented once, and not again wherever it is used.
  add_compile_options(-O0 -gline-tables-only -Dalways_inline=unused -Dflatten=unused)
  # Unoptimised code would pay for these in every tiny function. A null pointer still faults.
  add_compile_options(-fno-sanitize=null,vptr,function -fsanitize-address-use-after-return=never
                      -fno-sanitize-coverage=trace-cmp,stack-depth)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    add_compile_options(-march=x86-64-v3)  # With AVX2 as the baseline, SSE4 is not compiled.
  endif()
elseif(FOVEAL_SANITIZE)
  # Instrumented and then inlined, each of these would take minutes to compile.
  file(GLOB sampling_kernels CONFIGURE_DEPENDS src/sampling/cpu/kernels/*.cc)
  set_source_files_properties(${sampling_kernels} PROPERTIES COMPILE_OPTIONS -O0)
endif()

function(foveal_enable_warnings target)
  set(flags -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi
            $<$<BOOL:${FOVEAL_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND flags -Wno-restrict)  # GCC 12 reports it for plain std::string concatenation.
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()

# For the library, and for the tests that look inside it.
function(foveal_use_internals target)
  foveal_enable_warnings(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${FOVEAL_HWY_INCLUDE_DIR})
  # A fused multiply-add rounds once instead of twice, which would change which boxes NMS keeps and
  # which pixel is nearest. Code that wants one writes MulAdd.
  set(flags -ffp-contract=off -fno-math-errno)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND flags -msse4.2 -mpopcnt)  # x86-64-v2, the baseline SIMD target.
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  if(FOVEAL_CUDA)
    target_compile_definitions(${target} PRIVATE FOVEAL_WITH_CUDA)
  endif()
endfunction()
