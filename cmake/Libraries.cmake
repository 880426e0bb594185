# Defines regsim_libraries, which is all that libregsim links, and validate_libraries, which the programs add.
find_package(Threads REQUIRED)

function(add_system_libraries target)
  add_library(${target} INTERFACE)
  foreach(library IN LISTS ARGN)
    if(REGSIM_STATIC)
      set(file lib${library}.a)
    else()
      set(file ${library})
    endif()
    find_library(LIBRARY_${file} ${file})
    if(NOT LIBRARY_${file})
      message(FATAL_ERROR "lib${library} is missing. ./dev build installs what regsim needs, or else:\n"
              "  apt-get install g++ libgsl-dev libjansson-dev libinih-dev libelf-dev liblzma-dev libminizip-dev "
              "libzstd-dev libxxhash-dev\n"
              "  dnf install gcc-c++ gsl-devel jansson-devel inih-devel elfutils-libelf-devel xz-devel "
              "minizip-ng-compat-devel libzstd-devel xxhash-devel\n")
    endif()
    target_link_libraries(${target} INTERFACE ${LIBRARY_${file}})
  endforeach()
endfunction()

set(libraries jansson inih elf lzma minizip zstd xxhash)
if(REGSIM_STATIC)
  list(APPEND libraries z) # libelf and minizip need it
  set(cxx_library -l:libstdc++.a)
else()
  set(cxx_library stdc++)
endif()
add_system_libraries(regsim_libraries ${libraries})
# libstdc++ supplies the demangler.
target_link_libraries(regsim_libraries INTERFACE ${cxx_library} m Threads::Threads)

# GSL stays out of libregsim: it aborts on an error, and it would put every host under the GPL.
add_system_libraries(validate_libraries gsl gslcblas)
target_link_libraries(validate_libraries INTERFACE m)
