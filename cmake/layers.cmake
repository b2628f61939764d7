# Makes the library gprd_NAME from the C files under src/NAME. Its headers are included as "NAME/file.h",
# and only by targets that link it, so an include against the order of the layers fails the build.
function(gprd_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(gprd_${name} STATIC ${sources})
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  target_include_directories(gprd_${name} PUBLIC ${root})
endfunction()

# Compiles each file into `target` as `const char embedded_PATH[]`, NUL-terminated, where PATH is the file's
# path from the project's root with `_` for punctuation: embedded_kernels_sweep_cl.
function(gprd_embed target)
  foreach(file IN LISTS ARGN)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${file})
    string(MAKE_C_IDENTIFIER embedded_${path} symbol)
    set(output ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -Dinput=${file} -Doutput=${output} -Dsymbol=${symbol}
              -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      DEPENDS ${file} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
  endforeach()
endfunction()
