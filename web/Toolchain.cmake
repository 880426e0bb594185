# Compiles for WebAssembly with the clang and the flags that emcc would use. Starting emcc itself for each of some
# hundreds of files would take as long as compiling them.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR wasm32)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
if(NOT CMAKE_C_COMPILER)
  execute_process(COMMAND em-config LLVM_ROOT OUTPUT_VARIABLE llvm OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND em-config CLANG_ADD_VERSION OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND emcc --cflags OUTPUT_VARIABLE CMAKE_C_FLAGS_INIT OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_program(CMAKE_C_COMPILER NAMES clang-${version} clang PATHS ${llvm} NO_DEFAULT_PATH REQUIRED)
endif()
