# scripts/common.sh names the Debian package of each.
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(BZip2 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(ZLIB 1.2.9 REQUIRED)
find_package(PkgConfig REQUIRED)
# Not minizip: Debian 12's cannot read the ZIP64 records of an .npz file above 2 GiB.
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip>=1.7)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
# Not ICU, whose tables are twice the size of our library.
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc>=2.6)

# Defines imported::NAME for a library that ships no package file, or for headers alone.
function(sporadic_import name header)
  find_path(SPORADIC_${name}_HEADERS ${header} REQUIRED)
  add_library(imported::${name} INTERFACE IMPORTED)
  target_include_directories(imported::${name} INTERFACE ${SPORADIC_${name}_HEADERS})
  foreach(library IN LISTS ARGN)
    find_library(SPORADIC_${library}_LIBRARY ${library} REQUIRED)
    target_link_libraries(imported::${name} INTERFACE ${SPORADIC_${library}_LIBRARY})
  endforeach()
endfunction()

sporadic_import(amd suitesparse/amd.h amd) # BSD, unlike most of SuiteSparse.
sporadic_import(farmhash farmhash.h farmhash)
sporadic_import(highwayhash highwayhash/sip_hash.h)
sporadic_import(protozero protozero/pbf_reader.hpp)
sporadic_import(random123 Random123/philox.h)
sporadic_import(xxhash xxhash.h)
