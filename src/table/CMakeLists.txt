pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
find_library(CSV csv REQUIRED)
find_library(UTF8PROC utf8proc REQUIRED)

gprd_layer(table)
target_link_libraries(gprd_table PUBLIC gprd_base PkgConfig::JANSSON ${CSV} ${UTF8PROC})
