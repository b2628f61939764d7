cmake_minimum_required(VERSION 3.18)
project(gprd VERSION 0.2.0 DESCRIPTION "Gaussian-process regression daemon" LANGUAGES C)

option(GPRD_TESTS "Build the tests (needs Check and libcurl)" OFF)
option(GPRD_STRICT "Treat warnings as errors" OFF)
set(GPRD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
                    -Wundef -Wpointer-arith -Wwrite-strings -fno-math-errno)
if(GPRD_STRICT)
  add_compile_options(-Werror)
endif()
if(GPRD_SANITIZE)
  add_compile_options(-fsanitize=${GPRD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g -O1)
  add_link_options(-fsanitize=${GPRD_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/layers.cmake)

foreach(layer base cl linalg gp table model store plot server)
  add_subdirectory(src/${layer})
endforeach()

include(cmake/package.cmake)

if(GPRD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
