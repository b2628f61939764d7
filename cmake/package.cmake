# `cmake --install`, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)

# Debian requires an address. This one is reserved for examples, and reaches no one.
set(GPRD_MAINTAINER "The gprd project <gprd@example.org>" CACHE STRING "The package's maintainer, as Name <address>")

install(TARGETS gprd)
install(FILES deploy/gprd.socket DESTINATION lib/systemd/system)
install(FILES deploy/gprd.sysusers DESTINATION lib/sysusers.d RENAME gprd.conf)
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)
install(DIRECTORY config docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES deploy/haproxy.cfg DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
install(CODE "set(source \"${PROJECT_SOURCE_DIR}\")
              set(scratch \"${PROJECT_BINARY_DIR}\")
              set(bindir \"${CMAKE_INSTALL_BINDIR}\")
              set(mandir \"${CMAKE_INSTALL_MANDIR}\")
              set(docdir \"${CMAKE_INSTALL_DOCDIR}\")
              set(version \"${PROJECT_VERSION}\")
              set(maintainer \"${GPRD_MAINTAINER}\")
              set(program \"$<TARGET_FILE:gprd>\")")
install(SCRIPT cmake/install.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "${GPRD_MAINTAINER}")
set(CPACK_PACKAGE_DESCRIPTION
    "Fits Gaussian processes to JSON, CSV or NumPy data and predicts from them\n\
over HTTP, on a GPU or CPU through OpenCL.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS curl)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/*)
include(CPack)
