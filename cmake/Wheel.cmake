# What the Python wheel carries: an installed tree inside the package. pyproject.toml names the target and the component.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
add_custom_target(wheel_files DEPENDS regsim regsim_shared $<TARGET_NAME_IF_EXISTS:regsim-probe>
                  $<TARGET_NAME_IF_EXISTS:regsim-inject>)

# A wheel holds no links, so the library goes in under its plain name.
install(PROGRAMS $<TARGET_FILE:regsim_shared> DESTINATION lib RENAME libregsim.so ${in_wheel})
install(DIRECTORY models workloads DESTINATION share/regsim ${in_wheel})
foreach(target regsim regsim-probe regsim-cudart regsim-inject)
  if(TARGET ${target})
    install(TARGETS ${target} RUNTIME DESTINATION bin ${in_wheel} LIBRARY DESTINATION lib/regsim ${in_wheel})
  endif()
endforeach()
