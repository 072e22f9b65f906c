#pragma once

#include "harness/config/testbed.h"
#include "harness/wire/srv6/srv6.h"

/// The addresses that the cases use and the configuration gives a meaning, and where things are on
/// a testbed.
namespace wireproof::plan {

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
inline constexpr std::uint16_t first_pinned_port = 0xd000;

/// An address of the network that the decapsulating SIDs lead to.
IpAddress tenant(IpVersion version);
/// This many segments beyond the switch, which leave by host2.
std::vector<IpAddress> onward_segments(std::size_t count);
/// An address that the headend's policy of this form and length takes.
IpAddress steered(IpVersion version, SrhForm form, std::size_t length);

// Each throws Unsupported if the testbed lacks it.
/// The switch under test: the one that host1 is cabled to.
const DeviceConfig& first_switch(const Testbed& testbed);
/// A port that is cabled to that switch.
const PortConfig& local_port(const Testbed& testbed, const std::string& role);
IpAddress address(const PortConfig& port, IpVersion version);
/// IPv4 if host1 has an address for it.
IpVersion usual_version(const Testbed& testbed);

struct Uplink {
  const LinkConfig* link;
  std::string interface;
};
/// The first switch's links; at least two.
std::vector<Uplink> uplinks(const Testbed& testbed);
/// The first few of them.
std::vector<Uplink> pinned_links(const Testbed& testbed);
/// The spine's links other than those to the first switch; at least two.
std::vector<Uplink> second_tier(const Testbed& testbed);
std::vector<std::string> interfaces(const std::vector<Uplink>& links);

}  // namespace wireproof::plan
