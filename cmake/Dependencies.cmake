# scripts/build names the Debian package of each.
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(PkgConfig REQUIRED)
# Not minizip: Debian 12's cannot read the ZIP64 records of an .npz file above 2 GiB.
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip>=1.7)
