# The rules for cmake --install and CPack. What is installed refers to itself by relative paths only.
include(CMakePackageConfigHelpers)
set(here "${CMAKE_CURRENT_LIST_DIR}")
set(made "${GRADUS_TOP_BINARY_DIR}/package")

# ---- Programs and libraries

install(TARGETS gradus-compare)
install(FILES "${here}/gradus-compare.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
if(TARGET gradus-cli)
    install(TARGETS gradus-cli)
    install(FILES "${here}/gradus.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endif()
install(FILES "${GRADUS_ROOT}/common/docs/credits.md" DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/gradus")

install(TARGETS gradus gradus_static EXPORT gradus INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
get_property(folders GLOBAL PROPERTY GRADUS_PUBLIC_INCLUDES)
list(TRANSFORM folders APPEND /gradus)
install(DIRECTORY ${folders} TYPE INCLUDE)

# Only the link has the driver's name, and it lies in a folder that no loader searches unasked.
if(TARGET gpusim)
    install(TARGETS gpusim)
    install(FILES "${GRADUS_ROOT}/common/gpusim/include/gpusim.h" TYPE INCLUDE)
    install(DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpusim" TYPE LIB)
endif()

# ---- How other builds find them

# What a program must add to the static library.
set(needed -lm -ldl -pthread)
if(TARGET gradus_03)
    list(PREPEND needed -ljansson)
endif()
if(TARGET gradus_08)
    list(PREPEND needed -lpcre2-8 -lutf8proc)
endif()
foreach(flag IN LISTS needed)
    target_link_libraries(gradus_static INTERFACE "$<INSTALL_INTERFACE:${flag}>")
endforeach()

set(folder "${CMAKE_INSTALL_LIBDIR}/cmake/gradus")
install(EXPORT gradus NAMESPACE gradus:: FILE gradus-config.cmake DESTINATION "${folder}")
write_basic_package_version_file("${made}/gradus-config-version.cmake"
    VERSION ${GRADUS_VERSION} COMPATIBILITY AnyNewerVersion)
install(FILES "${made}/gradus-config-version.cmake" DESTINATION "${folder}")

file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN needed " " needed)
file(CONFIGURE OUTPUT "${made}/gradus.pc" @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@to_headers@

Name: gradus
Description: A deep-learning engine in C
Version: @GRADUS_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lgradus
Libs.private: @needed@
]])
install(FILES "${made}/gradus.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# ---- Packages

if(NOT PROJECT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
    return()
endif()
set(CPACK_GENERATOR TGZ)
find_program(GRADUS_SHLIBDEPS dpkg-shlibdeps)
if(GRADUS_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_VERSION ${GRADUS_VERSION})
set(CPACK_PACKAGE_FILE_NAME "gradus-${GRADUS_VERSION}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "The Gradus project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "deep-learning engine in C, for CPUs and GPUs")
set(CPACK_PACKAGE_DESCRIPTION "The library and its headers, the programs gradus and gradus-compare,
and gpusim, which runs CUDA kernels without a GPU.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | clang, libc6-dev") # for fused kernels
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "glslc, libvulkan1, libjansson-dev, libpcre2-dev, libutf8proc-dev")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
