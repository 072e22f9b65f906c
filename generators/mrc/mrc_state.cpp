#include "generators/mrc/mrc_state.h"

namespace wireproof {

MrcDatagram MrcState::addressed(const MrcHeaders& headers, const Entropy& path,
                                std::uint8_t dscp) const {
  MrcDatagram datagram;
  static_cast<MrcHeaders&>(datagram) = headers;
  put_on_path(datagram, path, dscp);
  return datagram;
}

[[gnu::flatten]] void MrcState::address(MrcDatagram& datagram, MrcOpcode opcode,
                                        const Entropy& path, std::uint8_t dscp) const {
  static_cast<MrcHeaders&>(datagram) = blank_mrc_headers;
  datagram.opcode = opcode;
  datagram.payload.clear();
  datagram.lent = {};
  datagram.intact = true;
  datagram.tunnel.reset();
  datagram.udp_length.reset();
  datagram.udp_checksum = 0;
  put_on_path(datagram, path, dscp);
}

void MrcState::put_on_path(MrcDatagram& datagram, const Entropy& path, std::uint8_t dscp) const {
  datagram.plane = path.plane;
  datagram.ip = route.ip;
  datagram.ip.dscp = dscp;
  datagram.ip.ecn = datagram.is_data() ? Ecn::ect0 : Ecn::not_ect;
  datagram.source_port = path.source_port;
  datagram.port = profile->port;
  datagram.qp = route.remote_qp;
  if (datagram.has_reliability_header() && reads_other(Disputed::control_p_key))
    datagram.p_key = provisioned_p_key;
  if (route.ip.version() == IpVersion::v4) return;
  datagram.ip.flow_label = path.flow_label;
  if (!path.segments.empty()) datagram.send_along(path.segments, path.form);
}

Entropy MrcState::way_back(const MrcDatagram& packet) const {
  const auto& own = route.entropies;
  if (own.empty() || own.front().segments.empty())
    return {packet.plane, packet.source_port, packet.ip.flow_label};
  const auto& alike =
      own[static_cast<std::uint16_t>(packet.source_port - own.front().source_port) % own.size()];
  const auto on_plane = std::ranges::find(own, packet.plane, &Entropy::plane);
  return alike.plane == packet.plane || on_plane == own.end() ? alike : *on_plane;
}

}  // namespace wireproof
