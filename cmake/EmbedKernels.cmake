# Script: writes the text of FILES to OUTPUT as the C table gd_sources.
set(arrays "")
set(table "")
foreach(file IN LISTS FILES)
    string(MAKE_C_IDENTIFIER ${file} name)
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(APPEND arrays "static const char ${name}[] = { ${bytes}0 };\n")
    string(APPEND table "    { \"${file}\", ${name} },\n")
endforeach()
list(LENGTH FILES count)
file(WRITE ${OUTPUT} "#include \"device/kernel.h\"\n\n${arrays}
const gd_source gd_sources[] = {\n${table}};
const size_t gd_source_count = ${count};\n")
