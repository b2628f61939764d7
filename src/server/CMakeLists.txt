pkg_check_modules(SERVER REQUIRED IMPORTED_TARGET libmicrohttpd jansson inih libsystemd zlib)
find_library(CSV csv REQUIRED)

gprd_layer(server)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*)
gprd_embed(gprd_server ${pages})
target_compile_definitions(gprd_server PUBLIC GPRD_VERSION="${PROJECT_VERSION}")
target_link_libraries(gprd_server PUBLIC gprd_gp PkgConfig::SERVER ${CSV})
