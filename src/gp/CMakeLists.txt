gprd_layer(gp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/gp/*.cl)
gprd_embed(gprd_gp ${kernels})
target_link_libraries(gprd_gp PUBLIC gprd_linalg)
# For sources that both C and OpenCL include.
target_include_directories(gprd_gp PRIVATE ${PROJECT_SOURCE_DIR})
