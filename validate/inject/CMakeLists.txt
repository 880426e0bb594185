# Takes the toolkit whose runtime the probe has found. Older ones keep CUPTI under extras/.
set(toolkit ${CUDART_INCLUDE}/.. ${CUDART_INCLUDE}/../../..)
find_path(CUPTI_INCLUDE cupti.h HINTS ${toolkit} PATH_SUFFIXES include extras/CUPTI/include)
find_library(CUPTI_LIBRARY cupti HINTS ${toolkit} PATH_SUFFIXES lib64 lib extras/CUPTI/lib64)
find_library(CUDA_DRIVER_LIBRARY cuda HINTS ${toolkit} PATH_SUFFIXES lib64/stubs lib/stubs)
if(NOT (CUDART_LOADS_CUBINS AND CUPTI_INCLUDE AND CUPTI_LIBRARY AND CUDA_DRIVER_LIBRARY) OR REGSIM_STATIC
   OR CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit)
  message(STATUS "record --on-gpu is left out: it needs CUPTI, 12.8 or later, and dynamic linking")
  return()
endif()

# The tests link these with a stand-in for the driver and CUPTI.
add_library(inject_objects OBJECT allocations.c graphs.c images.c inject.c launches.c modules.c session.c
                                  textures.c times.c)
target_include_directories(inject_objects SYSTEM PUBLIC ${CUDART_INCLUDE} ${CUPTI_INCLUDE})
target_link_libraries(inject_objects PUBLIC regsim_core)

add_library(regsim-inject MODULE)
get_filename_component(stubs ${CUDA_DRIVER_LIBRARY} DIRECTORY)
get_filename_component(cupti_folder ${CUPTI_LIBRARY} DIRECTORY)
target_link_libraries(regsim-inject PRIVATE inject_objects ${CUPTI_LIBRARY} -lcuda)
target_link_options(regsim-inject PRIVATE -L${stubs} LINKER:--as-needed,--exclude-libs=ALL)
# The folder of the driver's stub must never be searched at run time.
set_target_properties(regsim-inject PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                               BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${cupti_folder})
install(TARGETS regsim-inject DESTINATION lib/regsim)

# dpkg-shlibdeps stops at a library that it cannot find, so it is shown the stub under the driver's name.
file(CREATE_LINK ${CUDA_DRIVER_LIBRARY} ${CMAKE_CURRENT_BINARY_DIR}/libcuda.so.1 SYMBOLIC)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_CURRENT_BINARY_DIR} PARENT_SCOPE)
