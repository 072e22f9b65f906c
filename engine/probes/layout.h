#pragma once

#include "harness/config/testbed.h"
#include "harness/wire/srv6/srv6.h"

/// This holds the addresses that the cases and the configuration share, and finds the switch, ports
/// and links of a testbed.
namespace wireproof::layout {

inline constexpr const char* end = "2001:db8:a::1";
inline constexpr const char* end_x = "2001:db8:a::2";
inline constexpr const char* dt6 = "2001:db8:a::3";
inline constexpr const char* dt4 = "2001:db8:a::4";
inline constexpr const char* psp = "2001:db8:a::5";
inline constexpr const char* usp = "2001:db8:a::6";
inline constexpr const char* usd = "2001:db8:a::7";
inline constexpr const char* behind_ecmp = "2001:db8:c::1";
inline constexpr const char* beside_block = "fcbb:1::1";
inline constexpr const char* source_path = "fcbb:bb00:200:300:400::";
inline constexpr std::array<std::size_t, 4> policy_lengths{1, 2, 3, 5};
/// RoCE takes its UDP source ports from here on.
inline constexpr std::uint16_t first_entropy_port = 0xc000;
inline constexpr std::uint16_t first_pinned_port = 0xd000;

/// Returns an address of the network that the decapsulating SIDs lead to.
IpAddress tenant(IpVersion version);
/// Returns this many segments beyond the switch, which leave by host2.
std::vector<IpAddress> onward_segments(std::size_t count);
/// Returns an address that the headend's policy of this form and length takes.
IpAddress steered(IpVersion version, SrhForm form, std::size_t length);

// Each of these throws Unsupported if the testbed lacks what it returns.

/// Returns the switch under test, which is the one that host1 is cabled to.
const DeviceConfig& first_switch(const Testbed& testbed);
/// Returns a port that is cabled to that switch.
const PortConfig& local_port(const Testbed& testbed, const std::string& role);
IpAddress address(const PortConfig& port, IpVersion version);
/// Returns IPv4 if host1 has an address for it, and otherwise IPv6.
IpVersion usual_version(const Testbed& testbed);

struct Uplink {
  const LinkConfig* link;
  std::string interface;
};
/// Returns that switch's links, of which there must be two.
std::vector<Uplink> uplinks(const Testbed& testbed);
/// Returns the first few uplinks, to which flows are pinned.
std::vector<Uplink> pinned_links(const Testbed& testbed);
/// Returns the spine's links that lead onwards, of which there must be two.
std::vector<Uplink> second_tier(const Testbed& testbed);
std::vector<std::string> interfaces(const std::vector<Uplink>& links);

}  // namespace wireproof::layout
