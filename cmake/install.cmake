# What `cmake --install` puts beside the program. tools/package wraps the same files.
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ TYPE DATA)
install(FILES README.md packaging/third-party-notices TYPE DOC)
install(DIRECTORY docs conf TYPE DOC)

# systemd looks in lib/, whatever the architecture's folder for libraries is.
install(FILES systemd/twinlog.sysusers DESTINATION lib/sysusers.d RENAME twinlog.conf)
install(FILES systemd/twinlog.tmpfiles DESTINATION lib/tmpfiles.d RENAME twinlog.conf)
file(GLOB units CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/systemd systemd/*.service systemd/*.timer)
foreach(unit ${units})
  install(FILES systemd/${unit} DESTINATION lib/systemd/system)
  # The units name /usr/bin/twinlog, and --prefix is known only when installing.
  install(CODE "
    set(unit \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${unit}\")
    cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${CMAKE_INSTALL_BINDIR}\" twinlog OUTPUT_VARIABLE program)
    file(READ \"${PROJECT_SOURCE_DIR}/systemd/${unit}\" text)
    string(REPLACE /usr/bin/twinlog \"\${program}\" text \"\${text}\")
    file(WRITE \"\${unit}\" \"\${text}\")")
endforeach()
