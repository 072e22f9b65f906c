#include "reports/bundle.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <filesystem>
#include <memory>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "reports/built_in_files.h"
#include "reports/html.h"
#include "reports/json.h"
#include "reports/masked.h"
#include "reports/text.h"

namespace wireproof {

namespace {

RunResult extract_of(const RunResult& run, std::vector<CaseResult> cases) {
  auto part = run;
  part.command = "wireproof pack";
  part.checks.clear();
  part.totals = {};
  part.left_out += run.cases.size() - cases.size();
  for (auto& result : cases) {
    for (auto& finding : result.findings) finding.waiver.clear();
  }
  std::erase_if(part.devices, [&](const DeviceRecord& device) {
    return std::ranges::none_of(cases, [&](const CaseResult& result) {
      return result.devices.empty() || std::ranges::count(result.devices, device.name) != 0;
    });
  });
  part.cases = std::move(cases);
  return part;
}

std::string case_letter(const CaseResult& result) {
  auto text = fmt::format("\n== {}: {}\n{}\n\n", result.id, name(result.verdict), result.title);
  if (!result.reason.empty()) text += result.reason + "\n\n";
  for (const auto& finding : result.findings) {
    if (finding.verdict > Verdict::pass) text += finding_text(finding, result) + "\n";
  }
  if (!result.evidence_file.empty()) text += "Evidence: " + result.evidence_file + "\n";
  if (!result.capture_file.empty()) {
    text +=
        "The frame numbers are those of the whole capture, which is not in this file. The evidence "
        "is an excerpt, and its packet comments give those numbers.\n";
  }
  for (const auto& note : result.notes) text += "Note: " + note + "\n";
  text += "Settings:\n";
  for (const auto& [key, value] : result.settings) text += fmt::format("  {}={}\n", key, value);
  return text + "To run it again:\n  " + result.rerun + "\n";
}

std::string letter_for(const RunResult& run) {
  auto text = fmt::format(
      "Findings of wireproof {} on the testbed {}, from {}.\n{}\n"
      "report.html shows the same with diagrams. The frames that a finding cites carry it as a "
      "packet comment.\n",
      run.version, run.testbed, run.started, evidence_statement(run));
  if (run.left_out != 0)
    text += fmt::format("{} other cases of the run are left out.\n", run.left_out);
  for (const auto& device : run.devices)
    text += fmt::format("Device {}: {}, firmware {}\n", device.name, device.model, device.firmware);
  for (const auto& result : run.cases) text += case_letter(result);
  return printable(text);
}

/// A results file may come from anywhere, so it cannot name what lies outside its evidence.
void add_evidence(Bundle& bundle, const std::string& file, const std::string& folder) {
  namespace fs = std::filesystem;
  constexpr std::size_t largest = 256 << 20;
  if (file.empty()) return;
  const auto path = fs::path(folder) / file;
  if (fs::path(file).parent_path() != "evidence" || fs::is_symlink(path) ||
      fs::is_symlink(path.parent_path()))
    throw InputError(file + " is not a file of the run's evidence folder");
  bundle[file] = read_file(path, largest);
}

}  // namespace

Bundle vendor_bundle(const RunResult& run, std::vector<CaseResult> cases,
                     const std::string& folder) {
  const auto part = masked(extract_of(run, std::move(cases)));
  Bundle bundle{{"README.txt", letter_for(part)},
                {"report.html", encode_html(part)},
                {"results.json", encode_json(part)}};
  for (const auto& result : part.cases) {
    add_evidence(bundle, result.evidence_file, folder);
    for (const auto& finding : result.findings) {
      add_evidence(bundle, finding.evidence_file, folder);
      if (finding.requirement.starts_with("MRC-"))
        bundle["mrc.lua"] = embedded_text(reports_files(), "reports/mrc.lua");
    }
  }
  if (bundle.contains("mrc.lua"))
    bundle["README.txt"] += "\nTo see MRC's fields: wireshark -X lua_script:mrc.lua FILE\n";
  return bundle;
}

std::string encode_zip(const Bundle& bundle, const std::string& name) {
  std::string zip;
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const auto check = [&](la_ssize_t status) {
    if (status < ARCHIVE_WARN) throw TesterError(archive_error_string(writer.get()));
  };
  const auto keep = [](archive* /*writer*/, void* text, const void* bytes, std::size_t size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  };
  check(archive_write_set_format_zip(writer.get()));
  check(archive_write_set_bytes_in_last_block(writer.get(), 1));
  check(archive_write_open(writer.get(), &zip, nullptr, keep, nullptr));
  for (const auto& [file, content] : bundle) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), fmt::format("{}/{}", name, file).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(content));
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    check(archive_write_header(writer.get(), entry.get()));
    check(archive_write_data(writer.get(), content.data(), content.size()));
  }
  check(archive_write_close(writer.get()));
  return zip;
}

}  // namespace wireproof
