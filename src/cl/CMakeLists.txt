pkg_check_modules(OPENCL REQUIRED IMPORTED_TARGET GLOBAL OpenCL)

gprd_layer(cl)
gprd_embed(gprd_cl ${PROJECT_SOURCE_DIR}/kernels/common.cl ${PROJECT_SOURCE_DIR}/kernels/cl/rate.cl)
target_compile_definitions(gprd_cl PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(gprd_cl PUBLIC gprd_base PRIVATE PkgConfig::OPENCL)

# The OpenCL driver that tests/cl loads.
if(GPRD_TESTS)
  add_library(mock_icd MODULE ${PROJECT_SOURCE_DIR}/tests/cl/mock_icd.c)
  target_compile_options(mock_icd PRIVATE -Wno-unused-parameter)
  target_include_directories(mock_icd PRIVATE ${OPENCL_INCLUDE_DIRS})
  set_target_properties(mock_icd PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
