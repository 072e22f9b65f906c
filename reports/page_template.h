#pragma once

#include "reports/html_data.h"

namespace wireproof {

/// Returns the text of a file that is built in from the folder `reports`.
std::string report_file(const std::string& name);

/// Fills in the template NAME.mustache, in which `{{>PART}}` stands for PART.mustache.
std::string render_page(const std::string& name, const PageData& page);

}  // namespace wireproof
