pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
find_library(CSV csv REQUIRED)

gprd_layer(table)
target_link_libraries(gprd_table PUBLIC gprd_base PkgConfig::JANSSON ${CSV})
