set(ASSAY_GENERATED "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${ASSAY_GENERATED}")

# Everything that must exist before a source can be parsed; the linter builds this alone.
add_custom_target(generated)

# assay_units(VARIABLE SOURCE...): one generated file for each directory, which includes its sources.
# Most of a source's compile time goes on the standard library, so this makes builds and the linter five times faster.
# The price is that file-local names must differ within a directory.
function(assay_units variable)
  set(directories)
  foreach(source IN LISTS ARGN)
    file(RELATIVE_PATH source "${PROJECT_SOURCE_DIR}" "${source}")
    get_filename_component(directory "${source}" DIRECTORY)
    list(APPEND directories "${directory}")
    string(APPEND includes_${directory} "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  list(REMOVE_DUPLICATES directories)
  set(units)
  foreach(directory IN LISTS directories)
    file(CONFIGURE OUTPUT "${ASSAY_GENERATED}/${directory}/unit.cc" CONTENT "${includes_${directory}}" @ONLY)
    list(APPEND units "${ASSAY_GENERATED}/${directory}/unit.cc")
  endforeach()
  if(ASSAY_UNITY)
    set(${variable} ${units} PARENT_SCOPE)
  else()
    set(${variable} ${ARGN} PARENT_SCOPE)
  endif()
endfunction()

# assay_library(FOLDER LINK...): the target assay::FOLDER, from every .cc and .proto file below FOLDER but main.cc.
function(assay_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cc")
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  assay_units(sources ${sources})
  file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${folder}/*.proto")
  set(outputs)
  foreach(proto IN LISTS protos)
    string(REGEX REPLACE "\\.proto$" ".pb" stem "${ASSAY_GENERATED}/${proto}")
    add_custom_command(OUTPUT "${stem}.cc" "${stem}.h" DEPENDS "${proto}"
                       COMMAND "${PROTOC}" "--cpp_out=lite:${ASSAY_GENERATED}" "${proto}"
                       WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    set_source_files_properties("${stem}.cc" PROPERTIES COMPILE_OPTIONS -w)
    list(APPEND outputs "${stem}.cc")
  endforeach()
  add_custom_target(${folder}_messages DEPENDS ${outputs})
  add_dependencies(generated ${folder}_messages)

  add_library(assay_${folder} STATIC ${sources} ${outputs} "${PROJECT_SOURCE_DIR}/cmake/empty.cc")
  add_library(assay::${folder} ALIAS assay_${folder})
  add_dependencies(assay_${folder} ${folder}_messages)
  target_include_directories(assay_${folder} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_include_directories(assay_${folder} SYSTEM PUBLIC "${ASSAY_GENERATED}")
  target_link_libraries(assay_${folder} ${ARGN})
endfunction()

function(assay_program name folder)
  add_executable(${name} "${folder}/main.cc")
  target_link_libraries(${name} PRIVATE assay::${folder})
  install(TARGETS ${name} COMPONENT programs)
endfunction()

# Defines AllCommands(): the file cli/commands/rules_test.cc must define RulesTestCommand().
function(assay_list_commands target)
  file(GLOB files CONFIGURE_DEPENDS cli/commands/*.cc)
  set(declarations "")
  set(calls "")
  foreach(file IN LISTS files)
    get_filename_component(stem "${file}" NAME_WE)
    string(REPLACE "_" ";" words "${stem}")
    set(name "")
    foreach(word IN LISTS words)
      string(SUBSTRING "${word}" 0 1 initial)
      string(SUBSTRING "${word}" 1 -1 rest)
      string(TOUPPER "${initial}" initial)
      string(APPEND name "${initial}${rest}")
    endforeach()
    string(APPEND declarations "Command ${name}Command();\n")
    string(APPEND calls "${name}Command(), ")
  endforeach()
  file(CONFIGURE OUTPUT "${ASSAY_GENERATED}/cli/command_list.cc" CONTENT [[
#include "cli/command.h"
namespace assay::cli {
@declarations@std::vector<Command> AllCommands() { return {@calls@}; }
}
]] @ONLY)
  target_sources(${target} PRIVATE "${ASSAY_GENERATED}/cli/command_list.cc")
endfunction()
