find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tl-expected REQUIRED)
find_program(PROTOC protoc REQUIRED)

pkg_check_modules(curl REQUIRED libcurl)
pkg_check_modules(gnutls REQUIRED IMPORTED_TARGET gnutls)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(md REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf-lite)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(simdjson REQUIRED IMPORTED_TARGET simdjson)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(udev REQUIRED IMPORTED_TARGET libudev)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)

# RE2's pkg-config file asks for C++11.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

# Binding these three libraries' symbols is a tenth of `assay labels`, so they are linked in where they can be.
# tools/rootfs and tools/package credit them.
set(linked_in "")
foreach(library IN ITEMS protobuf re2 yaml)
  list(GET ${library}_LINK_LIBRARIES 0 shared)
  string(REGEX REPLACE "\\.so$" ".a" archive "${shared}")
  if(ASSAY_LINK_IN AND archive MATCHES "\\.a$" AND EXISTS "${archive}")
    list(TRANSFORM ${library}_LINK_LIBRARIES REPLACE ".+" "${archive}" AT 0)
    set_property(TARGET PkgConfig::${library} PROPERTY INTERFACE_LINK_LIBRARIES ${${library}_LINK_LIBRARIES})
    cmake_path(GET archive FILENAME name)
    string(APPEND linked_in "${name}\n")
  endif()
endforeach()
file(WRITE "${PROJECT_BINARY_DIR}/linked-in.txt" "${linked_in}")

# libcurl is opened at its first use (kube/curl_library.h), so only its headers are needed here.
add_library(curl_headers INTERFACE)
target_include_directories(curl_headers SYSTEM INTERFACE ${curl_INCLUDE_DIRS})
