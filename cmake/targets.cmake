set(ASSAY_GENERATED "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${ASSAY_GENERATED}")

# Everything that must exist before a source can be parsed; the linter builds this alone.
add_custom_target(generated)

# assay_library(FOLDER LINK...): a target with every .cc and .proto file below the folder, but for main.cc and the
# files of earlier targets. That of agent/plan is assay::agent_plan, and that of lib/kube is assay::kube.
function(assay_library folder)
  string(REGEX REPLACE "^lib/" "" name "${folder}")
  string(REPLACE "/" "_" name "${name}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cc")
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  list(REMOVE_ITEM sources ${assay_sources_taken})
  set(assay_sources_taken ${assay_sources_taken} ${sources} PARENT_SCOPE)

  add_library(assay_${name} STATIC ${sources})
  add_library(assay::${name} ALIAS assay_${name})
  target_include_directories(assay_${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_include_directories(assay_${name} SYSTEM PUBLIC "${ASSAY_GENERATED}")
  target_link_libraries(assay_${name} ${ARGN})

  file(GLOB protos CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${folder}/*.proto")
  foreach(proto IN LISTS protos)
    string(REGEX REPLACE "\\.proto$" ".pb" stem "${ASSAY_GENERATED}/${proto}")
    add_custom_command(OUTPUT "${stem}.cc" "${stem}.h" DEPENDS "${proto}"
                       COMMAND "${PROTOC}" "--cpp_out=lite:${ASSAY_GENERATED}" "${proto}"
                       WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    target_sources(assay_${name} PRIVATE "${stem}.cc")
    list(APPEND messages "${stem}.cc")
  endforeach()
  if(protos)
    add_custom_target(${name}_messages DEPENDS ${messages})
    add_dependencies(generated ${name}_messages)
    add_dependencies(assay_${name} ${name}_messages)
  endif()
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

# assay_embed(FOLDER): makes the header FOLDER.inc, with a row {"NAME", "CONTENT"} for each file of the folder.
function(assay_embed folder)
  file(GLOB files CONFIGURE_DEPENDS "${folder}/*.html" "${folder}/*.css" "${folder}/*.js")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(rows "")
  foreach(file IN LISTS files)
    get_filename_component(name "${file}" NAME)
    file(READ "${file}" content)
    string(APPEND rows "{\"${name}\", R\"embedded(${content})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${ASSAY_GENERATED}/${folder}.inc" CONTENT "@rows@" @ONLY)
endfunction()
