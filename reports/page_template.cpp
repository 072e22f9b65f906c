#include "reports/page_template.h"

#include <stdexcept>

#include "reports/built_in_files.h"

namespace wireproof {
namespace {

/// The library would parse a part again for each of its uses, of which a report has thousands.
std::string with_its_parts(const std::string& name) {
  constexpr std::string_view opening = "{{>";
  constexpr std::string_view closing = "}}";
  auto text = report_file(name + ".mustache");
  for (auto tag = text.find(opening); tag != std::string::npos; tag = text.find(opening, tag)) {
    const auto start = tag + opening.size();
    const auto end = text.find(closing, start);
    const auto part = report_file(text.substr(start, end - start) + ".mustache");
    text.replace(tag, end + closing.size() - tag, part);
  }
  return text;
}

}  // namespace

std::string report_file(const std::string& name) {
  return embedded_text(reports_files(), "reports/" + name);
}

std::string render_page(const std::string& name, const PageData& page) {
  kainjow::mustache::mustache layout(with_its_parts(name));
  if (!layout.is_valid()) throw std::logic_error(name + ".mustache: " + layout.error_message());
  return layout.render(page);
}

}  // namespace wireproof
