# `cmake --install` and CPack make a tree that runs wherever it is put: in lib/geosluice the
# program and all that it needs beyond glibc, and in bin a launcher.
set(bundle lib/geosluice)
set(manual "${PROJECT_BINARY_DIR}/geosluice.1")
set_target_properties(geosluice PROPERTIES INSTALL_RPATH "$ORIGIN")

# The package needs the glibc of the compiler's headers. scripts/package brings an old one.
execute_process(COMMAND "${CMAKE_C_COMPILER}" -E -dM -include features.h -x c /dev/null
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "#define __GLIBC_MINOR__ ([0-9]+)" _ "${macros}")
set(glibc "2.${CMAKE_MATCH_1}")

install(TARGETS geosluice RUNTIME DESTINATION ${bundle})
install(PROGRAMS cmake/launcher.sh RENAME geosluice DESTINATION bin)
install(CODE "
    set(program \"$<TARGET_FILE:geosluice>\")
    set(prefix \"${GS_PREFIX}\")
    set(glibc ${glibc})
    set(licences \"\${CMAKE_INSTALL_PREFIX}/share/doc/geosluice/licences\")
    set(bundle \"\${CMAKE_INSTALL_PREFIX}/${bundle}\")
    execute_process(COMMAND \"\${program}\" manual OUTPUT_FILE \"${manual}\" COMMAND_ERROR_IS_FATAL ANY)
")
install(SCRIPT cmake/bundle_libraries.cmake)
install(DIRECTORY "${GS_PREFIX}/share/proj" "${GS_PREFIX}/share/gdal" DESTINATION ${bundle})
install(FILES "${manual}" DESTINATION share/man/man1)
install(FILES configs/completion.bash RENAME geosluice DESTINATION share/bash-completion/completions)
install(FILES configs/geosluice@.service DESTINATION lib/systemd/system)
install(FILES configs/alerts.yaml configs/grafana.json DESTINATION share/geosluice)
install(DIRECTORY configs/examples DESTINATION share/geosluice)
install(FILES /usr/share/doc/libstemmer-dev/copyright
    DESTINATION share/doc/geosluice/licences/libstemmer OPTIONAL)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/geosluice)
install(DIRECTORY docs examples DESTINATION share/doc/geosluice)
install(FILES index/grid_plugin.h DESTINATION share/doc/geosluice/index)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Streaming geo-enrichment from Kafka to Iceberg")
set(CPACK_PACKAGE_CONTACT "geosluice maintainers")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc}), ca-certificates, tzdata")
set(CPACK_DEBIAN_PACKAGE_SECTION database)
include(CPack)
