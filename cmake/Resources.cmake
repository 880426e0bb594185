# Embeds the files that base/resource.h serves, and names the generated source in REGSIM_RESOURCE_TABLE.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB resources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
       models/*.ini sim/report/page/* validate/microbench/*)
  set(REGSIM_RESOURCE_TABLE ${PROJECT_BINARY_DIR}/resource_table.c)
  string(REPLACE ";" "|" names "${resources}")
  add_custom_command(
    OUTPUT ${REGSIM_RESOURCE_TABLE}
    COMMAND ${CMAKE_COMMAND} "-DNAMES=${names}" "-DOUTPUT=${REGSIM_RESOURCE_TABLE}" -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${resources} ${CMAKE_CURRENT_LIST_FILE}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    VERBATIM)
  return()
endif()

string(REPLACE "|" ";" names "${NAMES}")
set(source "#include \"base/resource.h\"\n")
set(count 0)
foreach(name IN LISTS names)
  file(READ ${name} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND source "static const unsigned char file${count}[] = {${bytes}0};\n")
  string(APPEND rows "{\"${name}\", (const char *)file${count}, sizeof file${count} - 1},\n")
  math(EXPR count "${count} + 1")
endforeach()
file(WRITE ${OUTPUT} "${source}const Resource RESOURCES[] = {\n${rows}{0}};\n")
