# Script: the part of an installation that depends on the prefix, which `cmake --install --prefix` and CPack
# choose only when they run. package.cmake sets the variables.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(bindir "${bindir}" ABSOLUTE BASE_DIR "${prefix}")
get_filename_component(mandir "${mandir}" ABSOLUTE BASE_DIR "${prefix}")
get_filename_component(docdir "${docdir}" ABSOLUTE BASE_DIR "${prefix}")
if(prefix MATCHES "^/(usr)?$")
  set(settings /etc/gprd)
else()
  set(settings "${prefix}/etc/gprd")
endif()

# Installs `text` with this prefix's paths in place of the Debian package's, compressed if `name` ends in .gz.
function(install_text text directory name)
  string(REPLACE /usr/bin/gprd "${bindir}/gprd" text "${text}")
  string(REPLACE /etc/gprd "${settings}" text "${text}")
  string(REPLACE /usr/share/doc/gprd "${prefix}/share/doc/gprd" text "${text}")
  string(REGEX REPLACE "\\.gz$" "" plain "${name}")
  file(WRITE "${scratch}/${plain}" "${text}")
  if(NOT plain STREQUAL name)
    execute_process(COMMAND gzip --best --no-name --force "${scratch}/${plain}")
  endif()
  file(INSTALL "${scratch}/${name}" DESTINATION "${directory}")
  file(REMOVE "${scratch}/${name}")
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()

file(READ "${source}/deploy/gprd.service" unit)
install_text("${unit}" "${prefix}/lib/systemd/system" gprd.service)

# Settings that the operator may have edited are kept.
if(NOT EXISTS "$ENV{DESTDIR}${settings}/gprd.conf")
  file(READ "${source}/config/gprd.conf" template)
  string(REPLACE "#allowed-group =" "allowed-group = gprd" template "${template}")
  install_text("${template}" "${settings}" gprd.conf)
endif()

# Debian wants a changelog in its own format. This one points to the project's.
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
install_text("gprd (${version}) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- ${maintainer}  ${date}\n"
             "${docdir}" changelog.gz)

# The options come from --help, and so from the daemon's one table of settings.
execute_process(COMMAND help2man --no-info --include "${source}/deploy/gprd.h2m" "${program}"
                OUTPUT_VARIABLE page RESULT_VARIABLE failure)
if(failure)
  message(WARNING "No man page is installed; it needs help2man (${failure})")
else()
  install_text("${page}" "${mandir}/man1" gprd.1.gz)
endif()
