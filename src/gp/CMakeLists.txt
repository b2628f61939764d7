find_library(LBFGSB lbfgsb REQUIRED)

gprd_layer(gp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/gp/*.cl)
gprd_embed(gprd_gp ${kernels})
target_link_libraries(gprd_gp PUBLIC gprd_linalg PRIVATE ${LBFGSB})
