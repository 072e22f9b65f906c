#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wireproof {

// Each command returns its exit status, or throws one of the errors in base/errors.h.

struct RunArguments {
  std::vector<std::string> suites;
  std::string testbed;
  std::string out;
  std::vector<std::string> settings;
  std::vector<std::string> defects;
  std::optional<std::uint32_t> seed;
  std::size_t capture = 0;
  std::vector<std::string> command_line;
};
int run_command(const RunArguments& arguments);

struct CheckArguments {
  std::vector<std::string> files;
  std::string out;
  std::vector<std::string> settings;
  std::vector<std::string> command_line;
};
int check_command(const CheckArguments& arguments);

struct LabArguments {
  std::string name;
  std::vector<std::string> settings;
  std::vector<std::string> command;
};
/// Returns only by throwing.
int lab_command(const LabArguments& arguments);

int list_command(const std::string& kind, bool json);

int report_command(const std::string& results, const std::string& out);

struct BenchArguments {
  std::string port = "net_null0,no-rx=1";
  std::string duration = "1s";
  std::string payload = "1024";
  std::uint32_t flows = 1024;
  bool json = false;
};
int bench_command(const BenchArguments& arguments);

}  // namespace wireproof
