gprd_layer(linalg)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/linalg/*.cl)
gprd_embed(gprd_linalg ${kernels})
target_link_libraries(gprd_linalg PUBLIC gprd_cl)
