#include "harness/devices/netconf_driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <pugixml.hpp>
#include <sstream>

#include "harness/devices/netconf_session.h"
#include "harness/devices/thread_reply.h"

namespace wireproof {
namespace {

constexpr std::array commands{"link-down", "link-up", "link-state", "link-counters",
                              "restart",   "boot-id", "version",    "model"};
constexpr const char* restart_rpc =
    R"(<system-restart xmlns="urn:ietf:params:xml:ns:yang:ietf-system"/>)";
constexpr const char* system_filter =
    R"(<system-state xmlns="urn:ietf:params:xml:ns:yang:ietf-system"/>)";

/// One entry of ietf-interfaces' list in the container `top`. With `enabled`, it is an edit.
std::string interface_xml(const char* top, const std::string& name, const char* enabled = nullptr) {
  pugi::xml_document document;
  auto root = document.append_child(top);
  root.append_attribute("xmlns") = "urn:ietf:params:xml:ns:yang:ietf-interfaces";
  auto entry = root.append_child("interface");
  entry.append_child("name").text() = name.c_str();
  if (enabled != nullptr) {
    auto leaf = entry.append_child("enabled");
    leaf.append_attribute("xmlns:nc") = "urn:ietf:params:xml:ns:netconf:base:1.0";
    leaf.append_attribute("nc:operation") = "merge";
    leaf.text() = enabled;
  }
  std::ostringstream text;
  root.print(text, "", pugi::format_raw);
  return text.str();
}

std::string edit_for(const Call& call) {
  return interface_xml("interfaces", call.interface(),
                       call.command == "link-up" ? "true" : "false");
}

/// RFC 8343 moved the state into the configuration's tree; RFC 7223 has one of its own.
std::map<std::string, std::string> state_of(NetconfSession& session, const std::string& name) {
  auto leaves = session.get(interface_xml("interfaces", name));
  if (leaves.contains("oper-status")) return leaves;
  leaves.merge(session.get(interface_xml("interfaces-state", name)));
  if (!leaves.contains("name")) throw TesterError("found no interface " + name);
  return leaves;
}

std::string link_state(NetconfSession& session, const std::string& name) {
  const auto status = state_of(session, name)["oper-status"];
  if (status.empty() || status == "unknown") return "unknown";
  return status == "up" ? "up" : "down";
}

/// A name that is printed twice counts with the sum.
std::string link_counters(NetconfSession& session, const std::vector<std::string>& interfaces) {
  const std::map<std::string, std::string> names{
      {"in-unicast-pkts", "rx-packets"},    {"in-multicast-pkts", "rx-packets"},
      {"in-broadcast-pkts", "rx-packets"},  {"out-unicast-pkts", "tx-packets"},
      {"out-multicast-pkts", "tx-packets"}, {"out-broadcast-pkts", "tx-packets"},
      {"in-discards", "rx-drops"},          {"out-discards", "tx-drops"},
      {"in-errors", "fcs-errors"}};
  std::string text;
  for (const auto& interface : interfaces) {
    text += fmt::format("{} {}\n", interface_heading, interface);
    for (const auto& [leaf, value] : state_of(session, interface)) {
      if (names.contains(leaf)) text += fmt::format("{} {}\n", names.at(leaf), value);
    }
  }
  return text;
}

std::string carry_out(NetconfSession& session, const Call& call) {
  const auto& command = call.command;
  if (command == "link-state") return link_state(session, call.interface());
  if (command == "link-counters") return link_counters(session, call.interfaces);
  if (command == "restart") {
    session.call(restart_rpc);
  } else if (command.starts_with("link-")) {
    session.edit(edit_for(call));
  } else {
    auto system = session.get(system_filter);
    if (command == "boot-id") return system["boot-datetime"];
    if (command == "model") return system["machine"];
    return system.contains("os-release") ? system["os-release"] : system["os-version"];
  }
  return "";
}

class NetconfDriver final : public Driver {
 public:
  explicit NetconfDriver(std::vector<std::string> command) : command_(std::move(command)) {}

  bool has(const Call& call) const override {
    return std::ranges::count(commands, call.command) != 0;
  }

  std::unique_ptr<Reply> start(const Call& call) override {
    return std::make_unique<ThreadReply>([this, call](const std::stop_token& stop) {
      std::unique_lock turn(mutex_, std::defer_lock);
      while (!turn.try_lock_for(10ms)) {
        if (stop.stop_requested()) return std::string();
      }
      // A kept session may have ended since. A restart is never sent twice.
      const bool may_repeat = session_ && call.command != "restart";
      try {
        return attempt(call, stop);
      } catch (const Disconnected&) {
        if (!may_repeat || stop.stop_requested()) throw;
        return attempt(call, stop);
      }
    });
  }

  std::string describe(const Call& call) const override {
    std::string request = "<get>";
    if (call.command == "restart") request = restart_rpc;
    if (call.command == "link-up" || call.command == "link-down") request = edit_for(call);
    return fmt::format("by NETCONF through {}\n{}", shell_command(command_), request);
  }

 private:
  std::string attempt(const Call& call, const std::stop_token& stop) {
    if (!session_) session_ = std::make_unique<NetconfSession>(command_);
    try {
      const std::stop_callback give_up(stop, [this] { session_->hang_up(); });
      session_->greet();
      return carry_out(*session_, call);
    } catch (const Disconnected&) {
      session_.reset();
      throw;
    }
  }

  std::vector<std::string> command_;
  std::timed_mutex mutex_;
  std::unique_ptr<NetconfSession> session_;
};

}  // namespace

std::unique_ptr<Driver> make_netconf_driver(std::vector<std::string> command) {
  return std::make_unique<NetconfDriver>(std::move(command));
}

}  // namespace wireproof
