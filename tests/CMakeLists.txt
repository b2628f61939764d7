pkg_check_modules(TESTING REQUIRED IMPORTED_TARGET check libcurl)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(gprd_test_support STATIC ${support})
target_include_directories(gprd_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gprd_test_support PUBLIC gprd_server PkgConfig::TESTING)

# Each AREA/test_NAME.c is one program, AREA_NAME, which runs in the project's root. Those of device code
# run again on the portable tile path.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source IN LISTS programs)
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE gprd_test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  if(source MATCHES "^linalg/|^gp/test_(append|posterior|vecchia|batch|state_space)\\.c|test_suggest_parts")
    add_test(NAME ${name}_portable COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # PoCL 5 and 6 miscompile nested loops with barriers unless they use this method, which PoCL 3 ignores.
    set_tests_properties(${name}_portable PROPERTIES
                         ENVIRONMENT "GPRD_TILE_PATH=portable;POCL_WORK_GROUP_METHOD=cbs")
  endif()
endforeach()
