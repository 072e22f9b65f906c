#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/probes/srv6_probes.h"
#include "suites/srv6/srv6_cases.h"

// A switch sees only the uSIDs that are left, so a uSID's position in its container is how many
// follow it, and whether the switch's own uN comes before it.

namespace wireproof {
namespace {

constexpr std::size_t usids_per_container = 6;
constexpr std::uint16_t own_un = 0x100;
/// The uSIDs that follow count up from this one, whose route leads to host2.
constexpr std::uint16_t onward_usid = 0x200;
constexpr std::uint16_t usid_step = 0x100;

/// One of the switch's uSIDs that forwards, as `wireproof configuration` prints it.
struct ForwardingSid {
  const char* name = "";
  std::uint16_t usid = 0;
  bool has_adjacency = false;
  bool has_psp = false;
  bool has_usd = false;

  const char* port() const { return has_adjacency ? "host3" : "host2"; }
};

struct Position {
  bool behind_un = false;
  std::size_t followers = 0;
};

IpAddress container_with(std::uint16_t usid, const Position& position) {
  std::vector<std::size_t> usids;
  if (position.behind_un) usids.push_back(own_un);
  usids.push_back(usid);
  for (std::size_t i = 0; i < position.followers; ++i) usids.push_back(onward_usid + i * usid_step);
  usids.resize(usids_per_container);
  return IpAddress::parse(fmt::format("fcbb:bb00:{:x}", fmt::join(usids, ":")));
}

/// A packet's SRH, and how many containers it holds after the present one.
struct Carrier {
  const char* text = "";
  SrhForm form{};
  std::size_t segments_left = 0;
};

constexpr std::array carriers{
    Carrier{.text = "no SRH", .form = SrhForm::reduced},
    Carrier{.text = "Segments Left 0", .form = SrhForm::full},
    Carrier{.text = "Segments Left 1", .form = SrhForm::full, .segments_left = 1},
    Carrier{
        .text = "Segments Left 1 in a reduced SRH", .form = SrhForm::reduced, .segments_left = 1},
    Carrier{.text = "Segments Left 2", .form = SrhForm::full, .segments_left = 2}};

TestPacket carried_by(const SwitchFixture& test, const Carrier& carrier, const IpAddress& container,
                      IpVersion inner = IpVersion::v6) {
  auto segments = path({"fcbb:bb00:200:300::", "fcbb:bb00:400::"});
  segments.resize(carrier.segments_left);
  segments.insert(segments.begin(), container);
  return tunnelled(test, segments, carrier.form, inner);
}

/// A switch may match its uN and the uSID behind it in one lookup, and then lowers the hop limit
/// only once.
Inspection at_position(const Position& position, const Inspection& inspect) {
  if (!position.behind_un) return inspect;
  return [inspect](Bytes sent, Bytes seen) {
    auto packet = after_shift(decode_srv6(sent).value());
    const auto in_two_lookups = inspect(encode_srv6(packet), seen);
    ++packet.ip.hop_limit;
    return inspect(encode_srv6(packet), seen).empty() ? "" : in_two_lookups;
  };
}

/// What RFC 9800 §4.1 has a uSID do with one packet, and the requirement that says so.
struct DueOutcome {
  Requirement rule;
  Inspection inspect;
};

/// Returns nothing where the packet has reached its end at a uSID without USD. Many switches give
/// every uSID that flavor, so it may or may not be dropped.
std::optional<DueOutcome> due_outcome(const ForwardingSid& sid, const Position& position,
                                      const Carrier& carrier) {
  const auto or_for_ua = [&](const Requirement& of_un, const Requirement& of_ua) {
    return sid.has_adjacency ? of_ua : of_un;
  };
  if (position.followers != 0) {
    const bool has_srh = carrier.form == SrhForm::full || carrier.segments_left != 0;
    const auto& of_un = has_srh ? srv6::shift_keeps_srh : srv6::shift;
    return DueOutcome{or_for_ua(of_un, srv6::adjacency_shift), shifted_once()};
  }
  if (carrier.segments_left == 0) {
    if (!sid.has_usd) return std::nullopt;
    return DueOutcome{or_for_ua(srv6::shift_usd, srv6::adjacency_at_end), decapsulated()};
  }
  if (sid.has_psp && carrier.segments_left == 1) return DueOutcome{srv6::psp, ended(true)};
  return DueOutcome{or_for_ua(srv6::next_container, srv6::adjacency_at_end), ended_either_way()};
}

std::vector<Position> positions_of(const ForwardingSid& sid) {
  std::vector<Position> positions;
  for (std::size_t followers = 0; followers < usids_per_container; ++followers) {
    positions.push_back({.followers = followers});
    // A uA is local to its switch, so a path reaches it through that switch's uN.
    if (sid.has_adjacency && followers + 1 < usids_per_container)
      positions.push_back({.behind_un = true, .followers = followers});
  }
  return positions;
}

void forwards_in_each_position(SwitchFixture& test, const ForwardingSid& sid) {
  for (const auto& position : positions_of(sid)) {
    const auto container = container_with(sid.usid, position);
    for (const auto& carrier : carriers) {
      const auto due = due_outcome(sid, position, carrier);
      if (!due) continue;
      const auto what = fmt::format("{} in {}, with {}", sid.name, container.text(), carrier.text);
      expect_forward(test, due->rule, what, carried_by(test, carrier, container), sid.port(),
                     at_position(position, due->inspect));
    }
  }
}

// RFC 8986 §4.6, §4.7: a SID that decapsulates must be the last, so nothing follows it.
void decapsulates_in_each_position(SwitchFixture& test, std::uint16_t usid, IpVersion inner) {
  for (const bool behind_un : {false, true}) {
    const auto container = container_with(usid, {.behind_un = behind_un});
    bool forwards = true;
    for (const auto& carrier : carriers) {
      const auto what = fmt::format("uDT{} in {}, with {}", static_cast<unsigned>(inner),
                                    container.text(), carrier.text);
      const auto packet = carried_by(test, carrier, container, inner);
      if (carrier.segments_left == 0) {
        forwards &= expect_forward(test, srv6::decapsulates, what, packet, "host3", decapsulated());
      } else if (forwards) {
        expect_drop(test, srv6::last_segment_only, what, packet, {});
      }
    }
  }
}

std::function<void(SwitchFixture&)> positions_script(const ForwardingSid& sid) {
  return [sid](SwitchFixture& test) { forwards_in_each_position(test, sid); };
}

std::function<void(SwitchFixture&)> positions_script(std::uint16_t usid, IpVersion inner) {
  return [=](SwitchFixture& test) { decapsulates_in_each_position(test, usid, inner); };
}

}  // namespace

Recipes srv6_position_cases() {
  using namespace srv6;
  const std::vector<std::string> ports{"host2", "host3"};
  return SwitchSuite::of({
      {.id = "srv6/positions/un",
       .title = "uN in each position of a container, with each kind of SRH",
       .requirements = {shift, shift_keeps_srh, next_container},
       .script = positions_script({.name = "uN", .usid = own_un}),
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-un"}}},
      {.id = "srv6/positions/un-psp",
       .title = "uN with PSP in each position of a container, with each kind of SRH",
       .requirements = {shift, shift_keeps_srh, next_container, psp},
       .script = positions_script({.name = "uN with PSP", .usid = 0x101, .has_psp = true}),
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-un-psp"}}},
      {.id = "srv6/positions/un-usd",
       .title = "uN with USD in each position of a container, with each kind of SRH",
       .requirements = {shift, shift_keeps_srh, next_container, shift_usd},
       .script = positions_script({.name = "uN with USD", .usid = 0x102, .has_usd = true}),
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-un-usd"}}},
      {.id = "srv6/positions/ua",
       .title = "uA in each position of a container, alone and behind the switch's uN",
       .requirements = {adjacency_shift, adjacency_at_end},
       .script = positions_script({.name = "uA", .usid = 0xe001, .has_adjacency = true}),
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-un", "srv6-ua"}}},
      {.id = "srv6/positions/ua-usd",
       .title = "uA with USD in each position of a container, alone and behind the switch's uN",
       .requirements = {adjacency_shift, adjacency_at_end},
       .script = positions_script(
           {.name = "uA with USD", .usid = 0xe002, .has_adjacency = true, .has_usd = true}),
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-un", "srv6-ua-usd"}}},
      {.id = "srv6/positions/udt6",
       .title = "uDT6 at the end of a container, alone and behind the switch's uN",
       .requirements = {decapsulates, last_segment_only},
       .script = positions_script(0xfe06, IpVersion::v6),
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-un", "srv6-udt6"}}},
      {.id = "srv6/positions/udt4",
       .title = "uDT4 at the end of a container, alone and behind the switch's uN",
       .requirements = {decapsulates, last_segment_only},
       .script = positions_script(0xfe04, IpVersion::v4),
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-un", "srv6-udt4"}}},
  });
}

}  // namespace wireproof
