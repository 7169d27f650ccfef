cmake_minimum_required(VERSION 3.25)
project(tenon VERSION 0.1.0 LANGUAGES C CXX)

option(TENON_CHECKED "Build for tests: ASan, UBSan, fault points and the unit tests" OFF)
option(TENON_FUZZ "Build the fuzzer, with clang: libFuzzer, ASan and UBSan" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
    glib-2.0 gmp hiredis libcurl liblz4 libmariadb libmicrohttpd libpq libsodium libxml-2.0 libxxhash libzip
    lua5.4 openssl sqlite3 yaml-0.1)

add_compile_options(-Wall -Wextra -Werror -Wshadow -Wno-missing-field-initializers -g)
add_compile_definitions(_GNU_SOURCE TENON_VERSION="${PROJECT_VERSION}")
if(TENON_CHECKED OR TENON_FUZZ)
    add_compile_options(-O1 -fno-omit-frame-pointer -fsanitize=address,undefined
                        -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
    add_compile_definitions(TENON_FAULTS)
else()
    add_compile_options(-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2)
endif()

if(TENON_FUZZ)
    # clang, unlike gcc, objects to adding 0 to NULL, which walking an empty list does.
    add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/cli/main\\.c$")
set_source_files_properties(src/expr/script/library.c PROPERTIES
    OBJECT_DEPENDS ${CMAKE_SOURCE_DIR}/src/expr/script/library.lua)

set(console ${CMAKE_SOURCE_DIR}/console)
set(console_files index.html console.js editor.js console.css icon.svg)
list(TRANSFORM console_files PREPEND ${CMAKE_BINARY_DIR}/console/)
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS console/src/*)
add_custom_command(OUTPUT ${console}/node_modules/.package-lock.json
    COMMAND npm ci --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel=error
    DEPENDS ${console}/package-lock.json
    WORKING_DIRECTORY ${console} COMMENT "Installing the console's packages")
add_custom_command(OUTPUT ${console_files}
    COMMAND node_modules/.bin/esbuild src/console.tsx src/index.html src/icon.svg
            --bundle --minify --format=esm --splitting --chunk-names=[name] --charset=utf8
            --loader:.html=copy --loader:.svg=copy --log-level=warning
            --outdir=${CMAKE_BINARY_DIR}/console
    DEPENDS ${console_sources} ${console}/node_modules/.package-lock.json
    WORKING_DIRECTORY ${console} COMMENT "Bundling the console" VERBATIM)
set_source_files_properties(src/api/console_files.c PROPERTIES
    OBJECT_DEPENDS "${console_files}" INCLUDE_DIRECTORIES ${CMAKE_BINARY_DIR})

file(GLOB vendors CONFIGURE_DEPENDS src/connectors/vendors/*.yaml)
set_source_files_properties(src/connectors/vendors/builtin.c PROPERTIES OBJECT_DEPENDS "${vendors}")
file(GLOB directory_sql CONFIGURE_DEPENDS src/tenant/directory/*.sql)
set_source_files_properties(src/tenant/directory/schema.c PROPERTIES OBJECT_DEPENDS "${directory_sql}")
add_library(tenon_core STATIC ${sources})
target_include_directories(tenon_core PUBLIC src)
target_link_libraries(tenon_core PUBLIC PkgConfig::LIBRARIES simdjson::simdjson Threads::Threads csv m)

pkg_check_modules(MONGOC REQUIRED libmongoc-1.0)
file(GLOB mongo_sources CONFIGURE_DEPENDS src/store/mongo/*.c)
list(TRANSFORM MONGOC_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mongo_flags)
set_source_files_properties(${mongo_sources} PROPERTIES COMPILE_OPTIONS "${mongo_flags}")
target_link_libraries(tenon_core PUBLIC mongoc-1.0 bson-1.0)

add_executable(tenon src/cli/main.c)
target_link_libraries(tenon PRIVATE tenon_core)

if(TENON_CHECKED)
    enable_testing()
    pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
    file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/*.c)
    foreach(file ${unit_tests})
        get_filename_component(name ${file} NAME_WE)
        add_executable(${name} ${file})
        target_link_libraries(${name} PRIVATE tenon_core PkgConfig::CMOCKA)
        add_test(NAME ${name} COMMAND ${name})
    endforeach()
endif()

file(GLOB harnesses CONFIGURE_DEPENDS tests/fuzz/*.c)
if(TENON_CHECKED OR TENON_FUZZ)
    add_executable(fuzz ${harnesses})
    target_link_libraries(fuzz PRIVATE tenon_core)
endif()
if(TENON_FUZZ)
    target_compile_definitions(fuzz PRIVATE TENON_FUZZING)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
elseif(TENON_CHECKED)
    file(GLOB sample_folders CONFIGURE_DEPENDS tests/fuzz/samples/*)
    foreach(folder ${sample_folders})
        get_filename_component(name ${folder} NAME)
        file(GLOB samples CONFIGURE_DEPENDS ${folder}/*)
        add_test(NAME fuzz_${name} COMMAND fuzz ${samples})
        set_tests_properties(fuzz_${name} PROPERTIES ENVIRONMENT TENON_HARNESS=${name})
    endforeach()
endif()
