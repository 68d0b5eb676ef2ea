find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT} NumPy)
if(NOT Python_Development.Module_FOUND)
  foveal_missing("Python 3.10 or later with its headers" python3-dev python3-devel python)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG)
if(NOT nanobind_FOUND OR NOT Python_NumPy_FOUND)
  message(FATAL_ERROR "foveal's extension needs nanobind and NumPy 2. Install them with:\n"
    "  ${Python_EXECUTABLE} -m pip install nanobind 'numpy>=2'\n")
endif()

file(GLOB_RECURSE bindings CONFIGURE_DEPENDS bindings/*.cc)
# The bindings keep to the limited API, so that one wheel serves every Python from 3.12 on.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN foveal ${bindings})
target_include_directories(_core PRIVATE bindings)
# The hooks match other libraries' arithmetic, with kernels that are not public.
file(GLOB hook_bindings CONFIGURE_DEPENDS bindings/pillow/*.cc bindings/torch/*.cc)
set_source_files_properties(${hook_bindings} PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src COMPILE_OPTIONS -ffp-contract=off)
target_link_libraries(_core PRIVATE foveal::foveal Python::NumPy ${CMAKE_DL_LIBS})
set_source_files_properties(bindings/runtime.cc PROPERTIES COMPILE_DEFINITIONS
  "FOVEAL_VERSION=\"${PROJECT_VERSION}\";FOVEAL_CUDA_DIGEST=\"${FOVEAL_CUDA_DIGEST}\"")
set_source_files_properties(bindings/call.cc bindings/dlpack_arrays.cc bindings/dlpack_result.cc
  PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)
foveal_enable_warnings(_core)
# Only the entry point is exported: neither libjpeg's symbols nor any template's can meet another
# extension's.
if(APPLE)
  target_link_options(_core PRIVATE LINKER:-exported_symbol,_PyInit__core)
else()
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__core; local: *; };\n")
  target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
endif()

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION foveal)
  include(../cmake/Notices.cmake)
else()
  # Beside the package's sources, so that a checkout can be imported as it is.
  set(FOVEAL_EXTENSION_DIR ${CMAKE_CURRENT_SOURCE_DIR}/foveal CACHE PATH "Where the extension goes")
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${FOVEAL_EXTENSION_DIR})
endif()
