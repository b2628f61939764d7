pkg_check_modules(OPENCL REQUIRED IMPORTED_TARGET OpenCL)

gprd_layer(cl)
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.cl ${PROJECT_SOURCE_DIR}/kernels/tile/*.cl)
gprd_embed(gprd_cl ${kernels})
target_compile_definitions(gprd_cl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(gprd_cl PUBLIC gprd_base PRIVATE PkgConfig::OPENCL)
