pkg_check_modules(OPENCL REQUIRED IMPORTED_TARGET GLOBAL OpenCL)

gprd_layer(cl)
gprd_embed(gprd_cl ${PROJECT_SOURCE_DIR}/kernels/common.cl ${PROJECT_SOURCE_DIR}/kernels/cl/rate.cl)
target_compile_definitions(gprd_cl PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(gprd_cl PUBLIC gprd_base PRIVATE PkgConfig::OPENCL)
