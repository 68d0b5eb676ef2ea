function(foveal_missing what debian fedora brew)
  message(FATAL_ERROR "foveal needs ${what}. Install it with one of:\n"
    "  sudo apt-get install ${debian}\n"
    "  sudo dnf install ${fedora}\n"
    "  brew install ${brew}\n")
endfunction()

find_package(Threads REQUIRED)

# Only the headers: src/simd/dispatch.h chooses the target itself.
find_path(FOVEAL_HWY_INCLUDE_DIR hwy/highway.h)
if(NOT FOVEAL_HWY_INCLUDE_DIR)
  foveal_missing("Google Highway 1.0.3 or later" libhwy-dev highway-devel highway)
endif()

# The extension takes libjpeg and libdeflate in statically where it can. It then needs neither at run
# time, and cannot be mixed up with the copies that Pillow and torchvision load.
if(FOVEAL_PYTHON)
  find_library(JPEG_LIBRARY NAMES libjpeg.a jpeg NAMES_PER_DIR)
  find_library(Deflate_LIBRARY NAMES libdeflate.a deflate NAMES_PER_DIR)
endif()
find_package(JPEG)
if(JPEG_FOUND)
  include(CheckCXXSymbolExists)
  set(CMAKE_REQUIRED_INCLUDES ${JPEG_INCLUDE_DIRS})
  check_cxx_symbol_exists(LIBJPEG_TURBO_VERSION_NUMBER jconfig.h FOVEAL_JPEG_IS_TURBO)
endif()
if(NOT FOVEAL_JPEG_IS_TURBO)
  unset(FOVEAL_JPEG_IS_TURBO CACHE)
  foveal_missing("libjpeg-turbo 2.1 or later" libjpeg-dev libjpeg-turbo-devel jpeg-turbo)
endif()

list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
find_package(Deflate)
if(NOT Deflate_FOUND)
  foveal_missing(libdeflate libdeflate-dev libdeflate-devel libdeflate)
endif()

if(FOVEAL_TESTS OR FOVEAL_FUZZ)
  find_package(PNG)
  if(NOT PNG_FOUND)
    foveal_missing("libpng, to compare with" libpng-dev libpng-devel libpng)
  endif()
endif()
if(FOVEAL_TESTS)
  find_package(GTest CONFIG)
  if(NOT TARGET GTest::gmock)
    foveal_missing("GoogleTest with GoogleMock" "libgtest-dev libgmock-dev" "gtest-devel gmock-devel"
                   googletest)
  endif()
endif()
