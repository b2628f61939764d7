gprd_layer(gp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/gp/*.cl)
gprd_embed(gprd_gp ${kernels})
target_link_libraries(gprd_gp PUBLIC gprd_linalg)
# For sources that both C and OpenCL include.
target_include_directories(gprd_gp PRIVATE ${PROJECT_SOURCE_DIR})

# Its sums may be taken in any order, which lets them be vectorised.
set(wide_options -fassociative-math -fno-signed-zeros -fno-trapping-math)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND wide_options -mavx2 -mfma)
endif()
set_source_files_properties(solver/state_space/wide.c PROPERTIES COMPILE_OPTIONS "${wide_options}")
