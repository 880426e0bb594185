find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_LIBRARY OR REGSIM_STATIC)
  message(STATUS "Tests are left out: they need cmocka and dynamic linking")
  return()
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC regsim_cli ${CMOCKA_LIBRARY})

set(REGSIM_TEST_CACHE ${PROJECT_BINARY_DIR}/test-cache CACHE PATH "Where the tests keep compiled kernels")
set(environment "REGSIM_PROGRAM=$<TARGET_FILE:regsim>;REGSIM_CACHE_DIR=${REGSIM_TEST_CACHE}")

function(regsim_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
endfunction()

# tests/FOLDER/test_NAME.c becomes the test FOLDER.NAME.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1.\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  regsim_add_test(${name} ${name})
endforeach()

regsim_add_test(alloc.every_kernel alloc.kernels every)

find_file(OCCUPANCY_HEADER cuda_occupancy.h PATHS ${CUDART_INCLUDE} NO_DEFAULT_PATH)
if(OCCUPANCY_HEADER)
  target_include_directories(model.toolkit_occupancy SYSTEM PRIVATE ${CUDART_INCLUDE})
  target_compile_definitions(model.toolkit_occupancy PRIVATE HAVE_CUDA_OCCUPANCY)
endif()

# The probe with a stand-in for its GPU, which the tests of validate/ find beside themselves.
add_executable(mock-probe validate/mock_gpu.c)
target_link_libraries(mock-probe PRIVATE probe_runner)
foreach(name commands probe without_cuda)
  add_dependencies(validate.${name} mock-probe)
endforeach()

if(TARGET inject_objects)
  add_executable(recording.inject recording/inject_test.c recording/mock_driver.c)
  target_link_libraries(recording.inject PRIVATE inject_objects test_support)
  regsim_add_test(recording.inject recording.inject)
endif()

add_dependencies(recording.program mock-probe)

target_link_options(api.starved PRIVATE LINKER:--wrap=calloc,--wrap=realloc)
target_compile_definitions(faults.limits PRIVATE SANITIZED=$<BOOL:${REGSIM_SANITIZE}>)

add_library(hunt STATIC hunt/brute.c hunt/cases.c hunt/compare.c hunt/sketch.c hunt/terms.c
                        hunt/write_listing.c hunt/write_source.c)
target_link_libraries(hunt PUBLIC test_support)
add_executable(hunter hunt/hunter.c)
target_link_libraries(hunter PRIVATE hunt)
target_link_libraries(hunt.quick PRIVATE hunt)

set(fuzz_targets fuzz/targets.c fuzz/code_targets.c fuzz/data_targets.c fuzz/audit_targets.c
                 fuzz/exercise_targets.c)
target_sources(fuzz.replay PRIVATE ${fuzz_targets})
if(REGSIM_FUZZ)
  add_executable(fuzzer fuzz/fuzzer.c ${fuzz_targets})
  target_include_directories(fuzzer PRIVATE .)
  target_link_libraries(fuzzer PRIVATE regsim_cli -fsanitize=fuzzer)
endif()

find_program(PYTHON_PROGRAM python3)
if(PYTHON_PROGRAM)
  regsim_add_test(docs.examples ${PYTHON_PROGRAM} tests/docs/examples.py)
  regsim_add_test(docs.installed ${PYTHON_PROGRAM} tests/docs/installed.py)
  set_tests_properties(docs.installed PROPERTIES LABELS slow COST 15)
  regsim_add_test(compatibility.promises ${PYTHON_PROGRAM} tests/compatibility/promises.py)
  regsim_add_test(validate.quick_accuracy ${PYTHON_PROGRAM} tests/validate/accuracy.py quick.*)
  regsim_add_test(lessons.exercises ${PYTHON_PROGRAM} tests/lessons/test_exercises.py)
  regsim_add_test(validate.gate ${PYTHON_PROGRAM} tests/validate/test_gate.py)
  if(TARGET regsim-cudart)
    regsim_add_test(standin.record ${PYTHON_PROGRAM} tests/standin/test_record.py Calls Command)
    regsim_add_test(standin.programs ${PYTHON_PROGRAM} tests/standin/test_record.py Programs)
    regsim_add_test(standin.thrust ${PYTHON_PROGRAM} tests/standin/test_record.py Thrust)
    set_tests_properties(standin.programs standin.thrust PROPERTIES LABELS slow COST 30)
  endif()
  set_tests_properties(docs.examples validate.quick_accuracy PROPERTIES COST 15)
endif()

# These mostly wait for nvcc and ptxas. CI runs them, and so does `./dev test --all`.
set_tests_properties(alloc.every_kernel validate.outputs validate.microbenchmarks PROPERTIES LABELS slow)
set_tests_properties(cli.compiled_inputs PROPERTIES LABELS slow)

# With no earlier run to go by, CTest needs telling which tests to start first. These are rough seconds.
set_tests_properties(alloc.every_kernel PROPERTIES COST 70)
set_tests_properties(validate.outputs lessons.h100 validate.commands toolchain.builds cli.cuda PROPERTIES COST 20)
