# What `cmake --install` and `cpack` deliver. The program finds share/regsim from its own place in bin/.
add_executable(describe packaging/describe.c)
target_link_libraries(describe PRIVATE regsim_cli)
foreach(file regsim.1 regsim.bash)
  add_custom_command(
    OUTPUT ${file}
    COMMAND describe ${PROJECT_SOURCE_DIR}/packaging/${file}.in ${file}
    DEPENDS describe packaging/${file}.in
    VERBATIM)
endforeach()
add_custom_target(manual ALL DEPENDS regsim.1 regsim.bash)
add_dependencies(programs manual)

install(TARGETS regsim)
install(DIRECTORY models workloads DESTINATION share/regsim)
install(DIRECTORY validate/measurements DESTINATION share/regsim/validate)
install(DIRECTORY docs examples DESTINATION share/doc/regsim)
install(FILES README.md DESTINATION share/doc/regsim)

# The pages link to each other as they lie in the source, so each of the two folders gets what it lacks.
set(links ${PROJECT_BINARY_DIR}/links)
file(MAKE_DIRECTORY ${links}/regsim ${links}/doc/regsim)
file(CREATE_LINK ../doc/regsim/docs ${links}/regsim/docs SYMBOLIC)
file(CREATE_LINK ../../regsim/workloads ${links}/doc/regsim/workloads SYMBOLIC)
file(CREATE_LINK ../../../include ${links}/doc/regsim/include SYMBOLIC)
install(DIRECTORY ${links}/ DESTINATION share)

install(FILES ${PROJECT_BINARY_DIR}/regsim.1 DESTINATION share/man/man1)
install(FILES ${PROJECT_BINARY_DIR}/regsim.bash DESTINATION share/bash-completion/completions RENAME regsim)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "regsim maintainers")
set(CPACK_PACKAGE_FILE_NAME regsim-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A discrete-event simulator of a GPU's streaming multiprocessor. Traces and\nlistings need nothing else; CUDA source needs nvcc, ptxas and nvdisasm.")
include(CPack)
