cmake_minimum_required(VERSION 3.25)
project(assay VERSION 0.2.0 LANGUAGES CXX)

option(ASSAY_TESTS "Build the tests and benchmarks" ON)
# Most of a source's compile time goes on the standard library, so each target is compiled as one unit. That makes builds
# and the linter five times faster; in return, file-local names must differ within a target.
option(CMAKE_UNITY_BUILD "Turn it off for quicker small rebuilds and for clangd" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(ASSAY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/libraries.cmake)
include(cmake/targets.cmake)

# tests/layers says which folders may include which.
assay_library(lib/base PUBLIC fmt::fmt tl::expected Threads::Threads
              PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::yaml ZLIB::ZLIB)
assay_library(lib/rpc PUBLIC assay::base PkgConfig::protobuf PRIVATE PkgConfig::nghttp2)
assay_library(lib/http/server PUBLIC assay::base PRIVATE PkgConfig::httplib OpenSSL::SSL)
assay_library(lib/http PUBLIC assay::base PRIVATE PkgConfig::curl)
assay_library(lib/kube/api PUBLIC assay::base)
assay_library(lib/kube PUBLIC assay::kube_api assay::http)
assay_library(lib/oci PUBLIC assay::http)

assay_library(probes PUBLIC assay::base
              PRIVATE assay::rpc PkgConfig::hwloc PkgConfig::pci PkgConfig::udev PkgConfig::toml ZLIB::ZLIB
                      ${CMAKE_DL_LIBS})

assay_library(labels PUBLIC assay::probes assay::kube_api PRIVATE PkgConfig::re2 ZLIB::ZLIB)

assay_library(allocator PUBLIC assay::kube_api)

assay_library(publisher PUBLIC assay::kube assay::labels)

assay_library(metrics PUBLIC assay::http_server PkgConfig::prometheus)

assay_library(agent/config PUBLIC assay::labels assay::allocator)
assay_library(agent/plan PUBLIC assay::agent_config assay::publisher)
assay_library(agent/isolation PUBLIC assay::allocator PRIVATE assay::rpc)
assay_library(agent/inventory PUBLIC assay::agent_plan)
assay_library(agent PUBLIC assay::agent_inventory assay::agent_isolation assay::metrics assay::rpc assay::oci)
target_include_directories(assay_agent SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})

assay_library(extender/core PUBLIC assay::allocator assay::oci)
assay_library(extender PUBLIC assay::extender_core assay::kube assay::metrics
              PRIVATE PkgConfig::simdjson OpenSSL::Crypto)

assay_library(cli PUBLIC assay::agent_inventory assay::agent_isolation assay::extender_core)

# This code waits on the kernel and the API server, and is most of what the daemon keeps in memory on every node.
foreach(name probes labels publisher agent_config agent_plan agent_inventory agent_isolation agent cli)
  target_compile_options(assay_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

# For the check of the node names in each call of the scheduler.
target_compile_options(assay_extender PRIVATE -ftree-vectorize)

target_compile_definitions(assay_base PRIVATE ASSAY_VERSION="${PROJECT_VERSION}")
assay_list_commands(assay_cli)
assay_embed(cli/map/page)

assay_program(assay cli)
assay_program(assayd agent)
assay_program(assay-extender extender)
# kubectl finds its plugins by this name.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
file(CREATE_LINK assay "${PROJECT_BINARY_DIR}/bin/kubectl-assay" SYMBOLIC)
include(cmake/install.cmake)

if(ASSAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
