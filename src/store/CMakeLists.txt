pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)

gprd_layer(store)
target_link_libraries(gprd_store PUBLIC gprd_model PkgConfig::ZLIB)
