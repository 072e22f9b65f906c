#include "harness/config/testbed.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "harness/base/nearest.h"
#include "harness/config/schema.h"
#include "harness/config/yaml.h"

namespace wireproof {
namespace {

Named read_named(const Node& node) { return {node["name"].text, node.texts("roles"), node.where}; }

/// Refuses a value that may stand only once among `taken`.
void claim(std::set<std::string>& taken, const Node& node, const std::string& value) {
  if (!taken.insert(value).second) node.refuse(fmt::format("'{}' is already taken", value));
}

void require_distinct_roles(const std::vector<Node>& entries) {
  std::set<std::string> taken;
  for (const auto& entry : entries) taken.insert(entry["name"].text);
  for (const auto& entry : entries) {
    for (const auto& role : entry.items("roles")) {
      if (role.text != entry["name"].text) claim(taken, role, role.text);
    }
  }
}

Addressing read_addressing(const Node& node, IpVersion version) {
  const Addressing ip{node["address"].as(Prefix::parse), node.maybe("gateway", IpAddress::parse)};
  if (ip.address.address.version() != version) node["address"].refuse("is of the other IP version");
  const bool link_local = ip.gateway && Prefix::parse("fe80::/10").contains(*ip.gateway);
  if (ip.gateway && !ip.address.contains(*ip.gateway) &&
      !(link_local && version == IpVersion::v6)) {
    node["gateway"].refuse("is outside the subnet of " + ip.address.text());
  }
  return ip;
}

NicConfig read_nic(const Node& node) {
  const auto capabilities = node.texts("capabilities");
  const auto has = [&](const char* name) { return std::ranges::count(capabilities, name) != 0; };
  NicConfig nic{.agent = node.texts("agent"),
                .serial = node.text_or("serial", ""),
                .baud = node["baud"].number(),
                .device = node.text_or("device", ""),
                .port = node["port"].number(),
                .congestion_control = has("congestion-control"),
                .selective_repeat = has("selective-repeat"),
                .adaptive_retransmission = has("adaptive-retransmission"),
                .timeout_floor = node["timeout-floor"].number(),
                .cnp_gap = node.maybe("cnp-gap", parse_duration)};
  for (const auto version : {IpVersion::v4, IpVersion::v6}) {
    const auto* text = node.find(version == IpVersion::v4 ? "ipv4" : "ipv6");
    if (text == nullptr) continue;
    nic.ip[version] = text->as([](std::string_view address) {
      return IpAddress::parse(address.substr(0, address.find('/')));
    });
    if (nic.ip[version].version() != version) text->refuse("is of the other IP version");
  }
  if (nic.ip.empty()) node.refuse("give the NIC's ipv4 or ipv6 address");
  if (nic.cnp_gap == 0s) node["cnp-gap"].refuse("must be above zero");
  for (const auto& counter : node.items("counters")) nic.counters[counter.key] = counter.text;
  return nic;
}

Node load_profile(const Node& name, const TestbedContext& context) {
  if (name.text.find_first_of("./") != std::string::npos) {
    return name.as([&](const std::string& path) {
      return load_yaml((std::filesystem::path(context.folder) / path).string());
    });
  }
  std::vector<std::string> names;
  for (const auto& file : context.profiles) {
    const std::filesystem::path path(file.path);
    if (path.parent_path().filename() != "profiles") continue;
    if (path.stem() == name.text) return parse_yaml(std::string(file.text), path.string());
    names.push_back(path.stem().string());
  }
  name.refuse(fmt::format("no built-in profile is called '{}'{}", name.text,
                          nearest_hint(name.text, names)));
}

class Reader {
 public:
  explicit Reader(const TestbedContext& context) : context_(context) {}

  DeviceConfig device(const Node& node) {
    DeviceConfig device{read_named(node)};
    device.shell = node.texts("shell");
    if (const auto* name = node.find("profile")) {
      for (const auto& command : profile(*name).items("commands")) {
        device.commands[command.key] = command.text;
      }
    }
    for (const auto& command : node.items("commands")) device.commands[command.key] = command.text;
    if (device.shell.empty() && !device.commands.empty()) {
      node.refuse("'shell' is missing: it says how to reach the device, as in [ssh, HOST, sh]");
    }
    device.counter_age = node["counter-age"].as(parse_duration);
    device.command_timeout = node["timeouts"]["command"].as(parse_duration);
    device.link_timeout = node["timeouts"]["link"].as(parse_duration);
    device.restart_timeout = node["timeouts"]["restart"].as(parse_duration);
    if (const auto* rdma = node.find("rdma")) device.nic = read_nic(*rdma);
    devices_.insert(device.name);
    return device;
  }

  PortConfig port(const Node& node) {
    PortConfig port{read_named(node)};
    port.dpdk = node.text_or("dpdk", "");
    if (!port.dpdk.empty())
      claim(dpdk_names_, node["dpdk"], port.dpdk.substr(0, port.dpdk.find(',')));
    port.speed = node.maybe("speed", parse_bit_rate);
    port.mtu = node["mtu"].number<std::uint16_t>();
    port.queues = node["queues"].number<std::uint16_t>();
    if (const auto* vlan = node.find("vlan")) port.vlan = vlan->number<std::uint16_t>();
    port.mac = node.maybe("mac", Mac::parse);
    port.next_hop_mac = node.maybe("next-hop-mac", Mac::parse);
    if (const auto* device = node.find("cabled-to")) port.cabled_to = device_name(*device);
    port.sees_pause = node["sees-pause"].text == "true";
    port.timestamp_error = node["timestamp-error"].as(parse_duration);
    for (const auto version : {IpVersion::v4, IpVersion::v6}) {
      if (const auto* ip = node.find(version == IpVersion::v4 ? "ipv4" : "ipv6")) {
        port.ip[version] = read_addressing(*ip, version);
        claim(addresses_, (*ip)["address"], port.ip[version].address.address.text());
      }
    }
    return port;
  }

  LinkConfig link(const Node& node) {
    LinkConfig link{read_named(node)};
    for (const auto* key : {"a", "b"}) {
      if (const auto* end = node.find(key)) {
        link.ends.push_back({device_name((*end)["device"]), (*end)["interface"].text});
        claim(link_ends_, *end, link.ends.back().device + " " + link.ends.back().interface);
      }
    }
    return link;
  }

 private:
  const Node& profile(const Node& name) {
    if (!profiles_.contains(name.text)) {
      profiles_[name.text] = validate(load_profile(name, context_), "profile");
    }
    return profiles_[name.text];
  }

  std::string device_name(const Node& reference) const {
    if (devices_.contains(reference.text)) return reference.text;
    reference.refuse(fmt::format("no device is called '{}'{}", reference.text,
                                 nearest_hint(reference.text, {devices_.begin(), devices_.end()})));
  }

  const TestbedContext& context_;
  std::map<std::string, Node> profiles_;
  std::set<std::string> devices_;
  std::set<std::string> dpdk_names_;
  std::set<std::string> addresses_;
  std::set<std::string> link_ends_;
};

TesterConfig read_tester(const Node& node) {
  TesterConfig tester{.eal = node.texts("eal"),
                      .rate_tolerance = node["rate-tolerance"].as(parse_share),
                      .link_timeout = node["link-timeout"].as(parse_duration)};
  for (const auto& cpu : node.items("cpus")) tester.cpus.cpus.push_back(cpu.number());
  if (const auto* threads = node.find("threads")) tester.cpus.threads = threads->number();
  return tester;
}

template <class Entry>
const Entry& by_role(const std::vector<Entry>& entries, const std::string& role, const char* kind) {
  std::vector<std::string> known;
  for (const auto& entry : entries) {
    if (entry.name == role || std::ranges::count(entry.roles, role) != 0) return entry;
    known.push_back(entry.name);
    known.insert(known.end(), entry.roles.begin(), entry.roles.end());
  }
  throw Unsupported(fmt::format("the testbed has no {} with the name or role '{}'{}", kind, role,
                                nearest_hint(role, known)));
}

}  // namespace

const PortConfig& Testbed::port(const std::string& role) const {
  return by_role(ports, role, "port");
}

const DeviceConfig& Testbed::device(const std::string& role) const {
  return by_role(devices, role, "device");
}

const LinkConfig& Testbed::link(const std::string& role) const {
  return by_role(links, role, "link");
}

Testbed read_testbed(Node document, const TestbedContext& context) {
  Testbed testbed;
  testbed.settings = Settings::take_from(document).overridden_by(context.overrides);
  testbed.own_settings = testbed.settings.apply(document);
  const auto root = validate(document, "testbed");
  testbed.name = root["name"].text;
  testbed.description = root.text_or("description", "");
  testbed.evidence = root["evidence"].text;
  testbed.tester = read_tester(root["tester"]);
  for (const auto* list : {"ports", "devices", "links"}) require_distinct_roles(root.items(list));
  Reader reader(context);
  for (const auto& node : root.items("devices")) testbed.devices.push_back(reader.device(node));
  for (const auto& node : root.items("ports")) testbed.ports.push_back(reader.port(node));
  for (const auto& node : root.items("links")) testbed.links.push_back(reader.link(node));
  return testbed;
}

}  // namespace wireproof
