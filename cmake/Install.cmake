include(CMakePackageConfigHelpers)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)

install(TARGETS tenon EXPORT tenon-targets)
install(EXPORT tenon-targets NAMESPACE tenon:: DESTINATION ${config_dir})
if(TENON_HAS_CUDA)
  install(DIRECTORY include/tenon TYPE INCLUDE)
else()
  install(DIRECTORY include/tenon TYPE INCLUDE PATTERN cuda EXCLUDE)
endif()

# The wheel's Arrow goes along, so that clearing the cache breaks no installed program. Conda's has
# dozens of libraries behind it, and is used where it lies.
if(TENON_ARROW_INCLUDE_DIR MATCHES "/pyarrow/include$")
  set(private_dir ${CMAKE_INSTALL_LIBDIR}/tenon)
  install(FILES ${TENON_ARROW_LIBRARIES} DESTINATION ${private_dir})
  file(GLOB object_stores ${TENON_ARROW_INCLUDE_DIR}/../libarrow_s3.so.* ${TENON_ARROW_INCLUDE_DIR}/../libarrow_gcs.so.*)
  install(FILES ${object_stores} DESTINATION ${private_dir})
  install(DIRECTORY ${TENON_ARROW_INCLUDE_DIR}/arrow ${TENON_ARROW_INCLUDE_DIR}/parquet
          DESTINATION ${private_dir}/include)
  file(GLOB licences ${TENON_ARROW_INCLUDE_DIR}/../../pyarrow-*.dist-info/licenses/*)
  install(FILES ${licences} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses/arrow)
  set(installed_arrow_include_dir \${PACKAGE_PREFIX_DIR}/${private_dir}/include)
  list(TRANSFORM TENON_ARROW_LIBRARIES REPLACE "^.*/" "\${PACKAGE_PREFIX_DIR}/${private_dir}/"
       OUTPUT_VARIABLE installed_arrow_libraries)
else()
  set(installed_arrow_include_dir ${TENON_ARROW_INCLUDE_DIR})
  set(installed_arrow_libraries ${TENON_ARROW_LIBRARIES})
endif()

if(TENON_COMMAND)
  set_target_properties(tenon_command PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR}/tenon
                                                 INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tenon_command)

  set(generated man bash zsh fish)
  set(places man/man1/tenon.1 bash-completion/completions/tenon zsh/site-functions/_tenon
             fish/vendor_completions.d/tenon.fish)
  foreach(what place IN ZIP_LISTS generated places)
    install(CODE "
      set(file \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/${place}\")
      file(WRITE \"\${file}\" \"\")
      execute_process(COMMAND \"$<TARGET_FILE:tenon_command>\" generate ${what} OUTPUT_FILE \"\${file}\"
                      COMMAND_ERROR_IS_FATAL ANY)
      list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${file}\")")
  endforeach()
endif()

configure_package_config_file(cmake/tenon-config.cmake.in tenon-config.cmake
                              INSTALL_DESTINATION ${config_dir})
write_basic_package_version_file(tenon-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tenon-config.cmake ${PROJECT_BINARY_DIR}/tenon-config-version.cmake
              cmake/ArrowTarget.cmake DESTINATION ${config_dir})
