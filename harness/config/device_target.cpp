#include "harness/config/device_target.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>

namespace wireproof {
namespace {

/// A device is whatever answers these. Its other commands may be edited freely, as they must be if
/// an undo turns out to be wrong.
constexpr std::array identifying_commands{"version", "boot-id", "link-state", "power-state"};

std::string in_lower_case(std::string text) {
  for (auto& letter : text) letter = static_cast<char>(std::tolower(letter));
  return text;
}

/// A plain user is left out. A bastion or a console server takes the device from a login such as
/// admin@leaf1@bastion or admin:7001@console, so such a login stays.
std::string ssh_host(std::string destination) {
  constexpr std::string_view scheme = "ssh://";
  if (destination.starts_with(scheme)) destination.erase(0, scheme.size());
  const auto host = destination.rfind('@') + 1;
  const auto login = destination.substr(0, host);
  const bool is_plain = login.find_first_of("@:%+#/,") + 1 == login.size();
  return (is_plain ? "" : login) + in_lower_case(destination.substr(host));
}

/// One relative path names another file, and so other hosts, from each working folder.
std::string with_whole_path(const std::string& option) {
  namespace fs = std::filesystem;
  constexpr std::string_view flag = "-F";
  if (!option.starts_with(flag) || option == flag || option == "-Fnone") return option;
  const auto path = fs::absolute(option.substr(flag.size()));
  std::error_code unreadable;
  const auto canonical = fs::weakly_canonical(path, unreadable);
  return std::string(flag) + (unreadable ? path : canonical).string();
}

/// Returns the host, and those options of ssh that choose a host. The keys and the options for
/// speed are left out.
std::string ssh_target(const Node& device) {
  auto target = "ssh " + ssh_host(device["ssh"].text);
  const auto words = device.texts("ssh-options");
  for (std::size_t i = 0; i < words.size(); ++i) {
    auto option = words[i];
    const bool value_follows = i + 1 < words.size() && !words[i + 1].starts_with('-');
    if (value_follows) option += words[++i];
    const auto starts_it = [&](const char* name) { return option.starts_with(name); };
    const auto names_it = [&](const char* name) { return in_lower_case(option).starts_with(name); };
    if (std::ranges::any_of(std::array{"-p", "-J", "-F"}, starts_it) ||
        std::ranges::any_of(std::array{"-oport", "-ohostname", "-oproxy"}, names_it)) {
      target += " " + with_whole_path(option);
    }
  }
  return target;
}

/// Returns the identifying commands, or all commands if there are none of those.
std::string identifying_text(const Scripts& scripts) {
  std::string identifying;
  std::string all;
  for (const auto& [name, script] : scripts.commands) {
    all += script + "\n";
    if (std::ranges::count(identifying_commands, name) != 0) identifying += script + "\n";
  }
  return scripts.prelude + (identifying.empty() ? all : identifying);
}

void add_script(DeviceTarget& target, const std::string& script, bool is_local) {
  target.words.insert(script);
  if (is_local) target.local_text += script + "\n";
}

void add_names(DeviceTarget& target, const Scripts& scripts, const std::string& device) {
  const auto used = variables_in(identifying_text(scripts));
  if (used.contains("device")) target.words.insert("device " + device);
  if (used.contains("address") && scripts.variables.contains("address")) {
    target.words.insert("address " + scripts.variables.at("address"));
  }
}

void add_shell(DeviceTarget& target, const Node& node, const DeviceConfig& device) {
  const bool uses_ssh = node.find("ssh") != nullptr && node.find("shell") == nullptr;
  if (uses_ssh) {
    target.words.insert(ssh_target(node));
  } else {
    add_local_command(target, device.scripts.shell);
  }
  add_names(target, device.scripts, device.name);
  // A profile acts on the host that ssh logs in to. Other scripts may themselves name the device.
  const auto profile = node.text_or("profile", "");
  if (uses_ssh && !profile.empty()) return;
  const bool profile_is_built_in =
      !profile.empty() && profile.find_first_of("./") == std::string::npos;
  if (!profile_is_built_in) {
    add_script(target, identifying_text(device.scripts), !uses_ssh);
    return;
  }
  for (const auto& command : node.items("commands")) {
    if (std::ranges::count(identifying_commands, command.key) == 0) continue;
    add_script(target, command.text, !uses_ssh);
  }
}

}  // namespace

DeviceTarget read_target(const Node& node, const DeviceConfig& device) {
  DeviceTarget target;
  if (!device.scripts.commands.empty()) add_shell(target, node, device);
  const auto* netconf = node.find("netconf");
  if (netconf == nullptr) return target;
  if (netconf->find("command") != nullptr) {
    add_local_command(target, device.netconf);
    return target;
  }
  target.words.insert(ssh_target(node));
  if (const auto* port = netconf->find("port")) target.words.insert("netconf port " + port->text);
  return target;
}

void add_local_command(DeviceTarget& target, const std::vector<std::string>& command) {
  add_script(target, fmt::format("{}", fmt::join(command, " ")), true);
}

void add_hook(DeviceTarget& target, const Scripts& hook, const std::string& device) {
  add_local_command(target, hook.shell);
  add_script(target, identifying_text(hook), hook.secrets.empty());
  add_names(target, hook, device);
}

std::set<std::string> variables_in(const std::string& script) {
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::set<std::string> names;
  for (auto at = std::ranges::find(script, '$'); at != script.end();
       at = std::find(at, script.end(), '$')) {
    ++at;
    if (at != script.end() && *at == '{') ++at;
    const auto end = std::find_if_not(at, script.end(), is_in_name);
    if (end != at) names.emplace(at, end);
  }
  return names;
}

}  // namespace wireproof
