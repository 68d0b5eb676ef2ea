cmake_minimum_required(VERSION 3.22)
project(bright_patches LANGUAGES CXX)

find_package(foveal REQUIRED)

add_executable(bright_patches main.cc)
target_link_libraries(bright_patches PRIVATE foveal::foveal)
