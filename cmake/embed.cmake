# Writes FILES, named relative to ROOT, into the C++ source OUTPUT.
# As byte arrays, because MSVC limits the length of a string literal.
set(arrays "")
set(rows "")
set(index 0)
foreach(file IN LISTS FILES)
  file(READ "${file}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(RELATIVE_PATH name "${ROOT}" "${file}")
  string(APPEND arrays "const unsigned char file${index}[] = {${bytes}0};\n")
  string(APPEND rows "{\"${name}\", {reinterpret_cast<const char*>(file${index}), sizeof file${index} - 1}},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"
namespace {
${arrays}}
std::span<const gpuwheel::EmbeddedFile> gpuwheel::embedded_files() {
static const EmbeddedFile files[] = {
${rows}};
return files;
}
")
