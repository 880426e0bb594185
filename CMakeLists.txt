cmake_minimum_required(VERSION 3.18)
project(regsim VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Predicts a CUDA kernel's runtime under each register cap, with no GPU")

option(REGSIM_WERROR "Treat compiler warnings as errors" OFF)
option(REGSIM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(REGSIM_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(REGSIM_FUZZ "Build the libFuzzer harnesses too; needs clang and REGSIM_SANITIZE" OFF)
option(REGSIM_STATIC "Link the libraries statically, for a host that has none installed" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE "-O2") # assertions stay on: a broken invariant must not become a wrong time
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # the program and the library are made of the same objects
set(CMAKE_C_VISIBILITY_PRESET hidden)

add_compile_definitions(_GNU_SOURCE REGSIM_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -ffp-contract=off)
add_link_options(LINKER:--build-id) # it tells cached results of one build from those of another
if(REGSIM_WERROR)
  add_compile_options(-Werror)
endif()
if(REGSIM_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  if(CMAKE_C_COMPILER_ID STREQUAL Clang)
    # Unlike gcc's, this check also stops at NULL + 0, the end of an empty array, which C2y defines.
    add_compile_options(-fno-sanitize=pointer-overflow)
  endif()
endif()
if(REGSIM_SANITIZE_THREADS)
  add_compile_options(-g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
if(REGSIM_FUZZ)
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL wasm32)
  include(web/Lab.cmake)
  return()
endif()

include(cmake/Libraries.cmake)
include(cmake/Resources.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS sim/*.c)
file(GLOB validate_sources CONFIGURE_DEPENDS validate/measure/*.c validate/calibrate/*.c validate/compare/*.c)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS sim/cli/*.c)
file(GLOB_RECURSE api_sources CONFIGURE_DEPENDS sim/api/*.c)
file(GLOB standin_sources CONFIGURE_DEPENDS sim/standin/*.c)
list(REMOVE_ITEM core_sources ${cli_sources} ${api_sources} ${standin_sources})
list(REMOVE_ITEM cli_sources ${PROJECT_SOURCE_DIR}/sim/cli/main.c)
# The executor's lane loops vectorise only when floating point need not set errno or trap, and
# -O3 then unrolls the four steps that are left.
file(GLOB_RECURSE lane_sources CONFIGURE_DEPENDS sim/exec/*.c)
set_source_files_properties(${lane_sources} PROPERTIES COMPILE_OPTIONS
                            "-fno-math-errno;-fno-trapping-math;$<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${REGSIM_SANITIZE}>>>:-O3>")

# These are never installed. They keep every symbol, for the programs and the tests.
add_library(regsim_api OBJECT ${api_sources})
target_include_directories(regsim_api PRIVATE include sim)
add_library(regsim_core STATIC ${core_sources} $<TARGET_OBJECTS:regsim_api> ${REGSIM_RESOURCE_TABLE})
target_include_directories(regsim_core PUBLIC include sim .)
target_link_libraries(regsim_core PUBLIC regsim_libraries)
add_library(regsim_validate STATIC ${validate_sources})
target_link_libraries(regsim_validate PUBLIC regsim_core validate_libraries)
add_library(regsim_cli STATIC ${cli_sources})
target_link_libraries(regsim_cli PUBLIC regsim_validate)

add_executable(regsim sim/cli/main.c)
target_link_libraries(regsim PRIVATE regsim_cli)
if(REGSIM_STATIC)
  target_link_options(regsim PRIVATE -static)
endif()

add_subdirectory(validate/probe)
add_subdirectory(sim/standin)
add_subdirectory(validate/inject)
add_custom_target(programs DEPENDS regsim $<TARGET_NAME_IF_EXISTS:regsim-probe>
                  $<TARGET_NAME_IF_EXISTS:regsim-inject>) # everything but the tests

# benchmarks/NAME.c becomes the program benchmark.NAME, which is built only when asked for.
file(GLOB benchmark_sources CONFIGURE_DEPENDS benchmarks/*.c)
foreach(source IN LISTS benchmark_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(benchmark.${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(benchmark.${name} PRIVATE regsim_core)
endforeach()

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
target_sources(benchmark.allocator PRIVATE tests/support/random_program.c)
target_include_directories(benchmark.allocator PRIVATE tests)
target_sources(benchmark.whole_launch PRIVATE tests/support/whole_rig.c)
target_include_directories(benchmark.whole_launch PRIVATE tests)

include(cmake/Library.cmake)
include(cmake/Install.cmake)
if(SKBUILD)
  include(cmake/Wheel.cmake)
endif()
