# Writes OUTPUT, a source file whose NAME_files() returns the text of FILES.
set(entries "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path "${ROOT}" "${file}")
  file(READ "${file}" text)
  string(APPEND entries "{\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"harness/base/embedded.h\"
namespace wireproof {
EmbeddedFiles ${NAME}_files() {
static constexpr EmbeddedFile files[] = {
${entries}};
return files;
}
}
")
