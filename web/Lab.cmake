# The browser lab: the regsim command in WebAssembly, and the page around it. `./dev web` configures and builds this.
set(LAB_SOURCES ${PROJECT_BINARY_DIR}/sources CACHE PATH "What web/fetch-sources has unpacked")
set(LAB_OUTPUT ${PROJECT_SOURCE_DIR}/build/web CACHE PATH "Where the lab goes")
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-mnontrapping-fptoint -msign-ext -mbulk-memory)
include(cmake/Resources.cmake)

# Of liblzma only the checksums are needed. xxHash is whole in its header.
set(jansson ${LAB_SOURCES}/jansson)
set(lzma ${LAB_SOURCES}/xz-utils/src/liblzma)
file(GLOB jansson_sources ${jansson}/src/*.c)
file(CONFIGURE OUTPUT xxhash.c CONTENT "#define XXH_STATIC_LINKING_ONLY\n#define XXH_IMPLEMENTATION\n#include <xxhash.h>\n")
file(CONFIGURE OUTPUT jansson_private_config.h CONTENT "")
add_library(lab_libraries OBJECT ${jansson_sources} ${LAB_SOURCES}/libinih/ini.c ${lzma}/check/crc32_small.c
            ${lzma}/check/crc64_small.c ${PROJECT_BINARY_DIR}/xxhash.c)
target_compile_definitions(lab_libraries PRIVATE HAVE_STDINT_H HAVE_STDBOOL_H HAVE_SMALL HAVE_FUNC_ATTRIBUTE_CONSTRUCTOR)
target_include_directories(lab_libraries PRIVATE ${PROJECT_BINARY_DIR} ${lzma}/common ${lzma}/../common)
target_include_directories(lab_libraries SYSTEM PUBLIC ${jansson}/src ${jansson}/android ${LAB_SOURCES}/libinih ${lzma}/api)
# The system's headers declare the libraries that core/absent.js stands in for.
target_compile_options(lab_libraries PRIVATE -w PUBLIC "SHELL:-idirafter /usr/include")

# core/host.c and core/absent.js take the place of the files that are left out.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS sim/*.c)
list(FILTER sources EXCLUDE REGEX "/sim/(standin/.*|cli/(measuring|record)|toolchain/tools/janitor|base/own_object)\\.c$")
add_library(lab_core OBJECT ${sources} web/core/host.c ${REGSIM_RESOURCE_TABLE})
target_include_directories(lab_core PRIVATE include sim .)
target_link_libraries(lab_core PRIVATE lab_libraries)
target_compile_options(lab_core PRIVATE "SHELL:-include ${PROJECT_SOURCE_DIR}/web/core/libc.h")

# -O1 leaves out Binaryen's optimiser, which takes longer than all the compiling.
add_custom_command(
  OUTPUT core.js core.wasm
  COMMAND emcc -O1 -o core.js $<TARGET_OBJECTS:lab_core> $<TARGET_OBJECTS:lab_libraries> -Wl,--wrap=fesetround -lc++abi-noexcept -lc++-noexcept
          --js-library ${PROJECT_SOURCE_DIR}/web/core/absent.js -sMODULARIZE -sEXPORT_ES6 -sUSE_ES6_IMPORT_META=0
          -sENVIRONMENT=worker -sINVOKE_RUN=0 -sEXIT_RUNTIME -sEXPORTED_RUNTIME_METHODS=callMain,FS,ENV -sWASM_BIGINT
          -sDYNAMIC_EXECUTION=0 -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=64MB -sTOTAL_STACK=8MB -sASSERTIONS=0
  DEPENDS lab_core lab_libraries $<TARGET_OBJECTS:lab_core> $<TARGET_OBJECTS:lab_libraries> web/core/absent.js
  COMMAND_EXPAND_LISTS VERBATIM)

add_custom_target(lab ALL
  COMMAND ${PROJECT_SOURCE_DIR}/web/assemble.py ${PROJECT_BINARY_DIR} ${LAB_SOURCES} ${LAB_OUTPUT}
  DEPENDS core.js core.wasm
  VERBATIM)
