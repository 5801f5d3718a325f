# How a chapter declares itself. Global properties collect what the whole build holds:
#   GRADUS_CHAPTERS               the chapters that are built, in order
#   GRADUS_SKIPPED_CHAPTERS       those that are not, each with GRADUS_SKIP_REASON_<chapter>
#   GRADUS_NEEDS_<chapter>        the chapter and all that it stands on
#   GRADUS_DRIVERS_<chapter>      its gr_driver symbols
#   GRADUS_EXTENSIONS_<chapter>    its gr_kernel_extension symbols
#   GRADUS_STAGE_<chapter>        its gr_stage symbol, in the library gradus_NN_stage
#   GRADUS_ORACLE                 the chapter whose stage computes the checker's f64 results

# Sets `chapter` (03-tensors) and `number` (03) from the folder being configured.
macro(gradus_locate)
    get_filename_component(chapter "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
    string(SUBSTRING "${chapter}" 0 2 number)
endmacro()

# gradus_needs(<chapter>...) adds earlier chapters to the build, each once.
function(gradus_needs)
    foreach(chapter IN LISTS ARGN)
        get_property(seen GLOBAL PROPERTY GRADUS_SEEN_${chapter})
        if(NOT seen)
            set_property(GLOBAL PROPERTY GRADUS_SEEN_${chapter} TRUE)
            add_subdirectory("${GRADUS_ROOT}/${chapter}" "${GRADUS_TOP_BINARY_DIR}/${chapter}")
        endif()
    endforeach()
endfunction()

# gradus_needs_present(<output variable> <chapter>...) adds those of the chapters whose folders exist,
# and lists the ones that are built.
function(gradus_needs_present output)
    set(present "")
    foreach(chapter IN LISTS ARGN)
        if(EXISTS "${GRADUS_ROOT}/${chapter}")
            gradus_needs(${chapter})
        endif()
        get_property(built GLOBAL PROPERTY GRADUS_CHAPTERS)
        if(chapter IN_LIST built)
            list(APPEND present ${chapter})
        endif()
    endforeach()
    set(${output} ${present} PARENT_SCOPE)
endfunction()

# A chapter's PTX and SPIR-V take megabytes. So that each test program need not carry a copy, they
# are also a shared library, <library>_kernels.
function(gradus_share_kernels library)
    list(FILTER ARGN INCLUDE REGEX "/embedded/gr_(ptx|spirv)_")
    if(GRADUS_TESTS AND ARGN)
        add_library(${library}_kernels SHARED ${ARGN})
        target_compile_definitions(${library}_kernels PRIVATE GR_SHARED_KERNELS)
        set_target_properties(${library}_kernels PROPERTIES C_VISIBILITY_PRESET default)
        add_dependencies(${library}_kernels ${library}) # or both would compile the kernels
    endif()
endfunction()

# gradus_chapter(SOURCES <file>... [NEEDS <chapter>...] [LINK <target>...] [DRIVERS <symbol>...]
#                [EXTENSIONS <symbol>...])
# makes the chapter's library, gradus_NN. Later chapters may include the headers in its src/ too.
function(gradus_chapter)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "SOURCES;NEEDS;LINK;DRIVERS;EXTENSIONS")
    gradus_needs(${arg_NEEDS})
    gradus_locate()

    add_library(gradus_${number} STATIC ${arg_SOURCES})
    target_include_directories(gradus_${number} PUBLIC include src)
    target_link_libraries(gradus_${number} PUBLIC gradus_base ${arg_LINK})
    set_property(GLOBAL APPEND PROPERTY GRADUS_PACKAGES ${arg_LINK})
    gradus_share_kernels(gradus_${number} ${arg_SOURCES})

    set(needs ${chapter})
    foreach(earlier IN LISTS arg_NEEDS)
        string(SUBSTRING "${earlier}" 0 2 earlier_number)
        target_link_libraries(gradus_${number} PUBLIC gradus_${earlier_number})
        get_property(inherited GLOBAL PROPERTY GRADUS_NEEDS_${earlier})
        list(APPEND needs ${inherited})
    endforeach()
    list(REMOVE_DUPLICATES needs)
    list(SORT needs)

    set_property(GLOBAL PROPERTY GRADUS_NEEDS_${chapter} ${needs})
    set_property(GLOBAL PROPERTY GRADUS_DRIVERS_${chapter} ${arg_DRIVERS})
    set_property(GLOBAL PROPERTY GRADUS_EXTENSIONS_${chapter} ${arg_EXTENSIONS})
    set_property(GLOBAL APPEND PROPERTY GRADUS_CHAPTERS ${chapter})
endfunction()

# gradus_skip_chapter(<how to get what is missing>) stands in for gradus_chapter.
function(gradus_skip_chapter advice)
    gradus_locate()
    gradus_missing("chapter ${chapter}" "${advice}")
    set_property(GLOBAL APPEND PROPERTY GRADUS_SKIPPED_CHAPTERS ${chapter})
    set_property(GLOBAL PROPERTY GRADUS_SKIP_REASON_${chapter} "${advice}")
endfunction()

# gradus_requires(<chapter>) adds an earlier chapter to the build. If that one is skipped, it skips
# the calling chapter for the same reason, and returns from its CMakeLists.txt.
macro(gradus_requires earlier)
    gradus_needs(${earlier})
    get_property(skip_reason GLOBAL PROPERTY GRADUS_SKIP_REASON_${earlier})
    if(skip_reason)
        gradus_skip_chapter("${skip_reason}")
        return()
    endif()
endmacro()

# gradus_stage(<symbol> SOURCES <file>... [LINK <target>...] [ORACLE]) hands the chapter to the
# harness.
function(gradus_stage symbol)
    cmake_parse_arguments(PARSE_ARGV 1 arg "ORACLE" "" "SOURCES;LINK")
    gradus_locate()
    add_library(gradus_${number}_stage STATIC ${arg_SOURCES})
    target_include_directories(gradus_${number}_stage PUBLIC stage)
    target_link_libraries(gradus_${number}_stage PUBLIC gradus_${number} gradus_harness ${arg_LINK})
    set_property(GLOBAL PROPERTY GRADUS_STAGE_${chapter} ${symbol})
    if(arg_ORACLE)
        set_property(GLOBAL PROPERTY GRADUS_ORACLE ${chapter})
    endif()
endfunction()

# gradus_embed(<list variable> <symbol> <file>) appends to the list a C source that holds the file as
# `const unsigned char <symbol>[]`, followed by a zero, and `const size_t <symbol>_size`.
function(gradus_embed list symbol file)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c")
    add_custom_command(OUTPUT "${source}"
        COMMAND "${CMAKE_COMMAND}" "-DINPUT=${file}" "-DOUTPUT=${source}" -DSYMBOL=${symbol}
            -P "${GRADUS_ROOT}/common/cmake/Embed.cmake"
        DEPENDS "${file}" "${GRADUS_ROOT}/common/cmake/Embed.cmake" VERBATIM)
    # A link-time optimizer does not see a symbol that the assembler defines.
    set_source_files_properties("${source}" PROPERTIES COMPILE_OPTIONS -fno-lto)
    set(${list} ${${list}} "${source}" PARENT_SCOPE)
endfunction()

# gradus_rung_files(<output variable> <list> <pattern>) gives the pattern once for each RUNG line of
# a ladder's list, with the line's second argument in place of the *.
function(gradus_rung_files output list pattern)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${list}")
    file(STRINGS "${list}" rungs REGEX "^ *RUNG\\(")
    string(REPLACE "*" "\\1" replacement "${pattern}")
    list(TRANSFORM rungs REPLACE "^[^,]*, *([A-Za-z0-9_]+).*$" "${replacement}")
    set(${output} ${rungs} PARENT_SCOPE)
endfunction()
