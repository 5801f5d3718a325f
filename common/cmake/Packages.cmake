# Finds the packages that common/ uses. A chapter finds its own.

# Says that something is left out and how to get it. Under GRADUS_STRICT that is an error.
function(gradus_missing what advice)
    if(GRADUS_STRICT)
        message(SEND_ERROR "Gradus: cannot build ${what}: ${advice}")
    else()
        message(STATUS "Gradus: skipping ${what}: ${advice}")
    endif()
endfunction()

# gradus_find(<name> <header> <library>...) defines the target gradus_package::<name> if both the
# header and one of the libraries are there.
function(gradus_find name header)
    find_path(GRADUS_${name}_INCLUDE "${header}")
    find_library(GRADUS_${name}_LIBRARY NAMES ${ARGN})
    if(GRADUS_${name}_INCLUDE AND GRADUS_${name}_LIBRARY AND NOT TARGET gradus_package::${name})
        add_library(gradus_package::${name} UNKNOWN IMPORTED GLOBAL)
        set_target_properties(gradus_package::${name} PROPERTIES
            IMPORTED_LOCATION "${GRADUS_${name}_LIBRARY}"
            INTERFACE_INCLUDE_DIRECTORIES "${GRADUS_${name}_INCLUDE}")
    endif()
endfunction()

if(GRADUS_TESTS)
    gradus_find(cmocka cmocka.h cmocka)
    if(NOT TARGET gradus_package::cmocka)
        gradus_missing("the unit tests" "install cmocka (Debian: libcmocka-dev)")
    endif()
endif()
