#include "engine/python/script_case.h"
#include "harness/spec/roce.h"
#include "suites/built_in_files.h"
#include "suites/roce/roce_cases.h"

namespace wireproof {

Recipes responder_script_cases() {
  const std::string path = "suites/roce/responder/overlapping_writes.py";
  return {script_recipe({.id = "roce/responder/overlapping-writes",
                         .title = "A late duplicate must not undo a later WRITE",
                         .source = embedded_text(suites_files(), path),
                         .path = path,
                         .requirements = {roce::acknowledges, roce::duplicate_write}})};
}

}  // namespace wireproof
