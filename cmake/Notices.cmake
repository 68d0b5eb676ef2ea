# A wheel holds compiled code of its dependencies, so it carries their notices: NOTICE.md, and the
# licence files of the very copies that it was built from, where the system has them.
set(notices ${SKBUILD_METADATA_DIR}/licenses)

function(foveal_install_licence name)
  file(GLOB found ${ARGN})
  if(found)
    list(GET found 0 licence)
    file(REAL_PATH ${licence} licence)
    install(FILES ${licence} DESTINATION ${notices} RENAME ${name}.txt)
  else()
    message(WARNING "No licence file of ${name} was found. Add it before you publish this wheel.")
  endif()
endfunction()

list(GET JPEG_INCLUDE_DIRS 0 jpeg_include_dir)
foveal_install_licence(highway
  ${FOVEAL_HWY_INCLUDE_DIR}/../share/doc/libhwy-dev/copyright
  ${FOVEAL_HWY_INCLUDE_DIR}/../share/licenses/highway/LICENSE*
  ${FOVEAL_HWY_INCLUDE_DIR}/../opt/highway/LICENSE)
foveal_install_licence(libjpeg-turbo
  ${jpeg_include_dir}/../share/doc/libjpeg*turbo*-dev/copyright
  ${jpeg_include_dir}/../share/*/libjpeg-turbo/LICENSE.md)
foveal_install_licence(libdeflate
  ${Deflate_INCLUDE_DIR}/../share/doc/libdeflate-dev/copyright
  ${Deflate_INCLUDE_DIR}/../share/licenses/libdeflate/COPYING
  ${Deflate_INCLUDE_DIR}/../opt/libdeflate/COPYING)
foveal_install_licence(nanobind ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)

# nanobind's hash map has its licence only as the comment that opens each header.
file(READ ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" comment_length)
string(SUBSTRING "${header}" 0 ${comment_length} comment)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${comment}")
foveal_install_licence(robin-map ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt)
