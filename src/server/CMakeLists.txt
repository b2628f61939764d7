pkg_check_modules(SERVER REQUIRED IMPORTED_TARGET libmicrohttpd inih libsystemd zlib)

gprd_layer(server)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*)
gprd_embed(gprd_server ${pages})
target_compile_definitions(gprd_server PUBLIC GPRD_VERSION="${PROJECT_VERSION}")
target_link_libraries(gprd_server PUBLIC gprd_store gprd_plot PkgConfig::SERVER)

add_executable(gprd main.c)
target_link_libraries(gprd PRIVATE gprd_server)
set_target_properties(gprd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The same daemon, in which a test can make an allocation or a launch fail.
if(GPRD_TESTS)
  add_executable(gprd_faulty main.c ${PROJECT_SOURCE_DIR}/tests/server/faults.c)
  target_link_libraries(gprd_faulty PRIVATE gprd_server)
  target_link_options(gprd_faulty PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=clEnqueueNDRangeKernel)
  set_target_properties(gprd_faulty PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
