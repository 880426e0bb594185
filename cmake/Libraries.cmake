# Defines regsim_libraries: everything that the simulator links.
find_package(Threads REQUIRED)
add_library(regsim_libraries INTERFACE)

set(libraries gsl gslcblas jansson inih elf lzma zstd)
if(REGSIM_STATIC)
  list(APPEND libraries z) # libelf's own dependency
  target_link_options(regsim_libraries INTERFACE -static)
endif()
foreach(library IN LISTS libraries)
  if(REGSIM_STATIC)
    set(file lib${library}.a)
  else()
    set(file ${library})
  endif()
  find_library(LIBRARY_${file} ${file})
  if(NOT LIBRARY_${file})
    message(FATAL_ERROR "lib${library} is missing: ./dev build installs the packages that regsim needs")
  endif()
  target_link_libraries(regsim_libraries INTERFACE ${LIBRARY_${file}})
endforeach()
# libstdc++ supplies the demangler.
target_link_libraries(regsim_libraries INTERFACE stdc++ m Threads::Threads)
