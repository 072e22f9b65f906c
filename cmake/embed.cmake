# Writes OUTPUT, a source file whose NAME_files() returns the text of FILES.
set(entries "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path "${ROOT}" "${file}")
  file(READ "${file}" text)
  string(APPEND entries "{\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"harness/base/embedded.h\"
namespace wireproof {
constexpr EmbeddedFile ${NAME}_table[] = {
${entries}};
EmbeddedFiles ${NAME}_files() { return ${NAME}_table; }
}
")
