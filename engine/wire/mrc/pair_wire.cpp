#include "engine/wire/mrc/pair_wire.h"

namespace wireproof {
namespace {

constexpr std::size_t pair_trim_size = 200;

}  // namespace

PairWire::PairWire(CaseContext& context, const NicSite& from, const NicSite& to, Witness& witness)
    : loop_(*context.rig.loop),
      responder_(to.config.mrc.value()),
      witness_(witness),
      sides_{OldPortGroup(context, from.ports, false), OldPortGroup(context, to.ports, false)} {
  if (from.ports.size() != to.ports.size())
    throw Unsupported("the two NICs have different numbers of ports");
}

void PairWire::take(std::size_t side, std::size_t plane, const RxFrame& frame) {
  const auto link = decode_ethernet(frame.bytes);
  if (!link || link->type == EtherType::mac_control) return;
  const auto view = decode_mrc(link->type, link->payload, responder_.port.value_or(roce_port));
  const auto fate = view && side == 0 && view->is_data() && rule ? rule(*view, plane) : Fate::pass;
  hits += fate != Fate::pass ? 1 : 0;
  Buffer packet(link->payload.begin(), link->payload.end());
  if (fate == Fate::mark) mark_congestion(packet);
  if (fate == Fate::trim) trim_packet(packet, pair_trim_size, responder_.dscp.at("trimmed"), false);
  auto bytes = encode_ethernet(link->header, link->type, packet);
  if (view) witness_.record(bytes, frame.time, fate == Fate::trim);
  constexpr std::array remarks{"", "dropped by the wire", "delayed by the wire",
                               "marked CE by the wire", "trimmed by the wire"};
  if (fate != Fate::pass)
    witness_.checker().trail().remark(remarks.at(static_cast<std::size_t>(fate)));
  if (fate == Fate::delay) {
    delayed_.emplace(frame.time + delay, std::pair(plane, std::move(bytes)));
  } else if (fate != Fate::drop) {
    sides_[1 - side].send(plane, std::move(bytes));
  }
}

Time PairWire::poll() {
  bool busy = false;
  for (std::size_t side = 0; side < 2; ++side) {
    busy = sides_[side].read([&](std::size_t plane, const RxFrame& frame) {
      take(side, plane, frame);
    }) || busy;
  }
  for (; !delayed_.empty() && delayed_.begin()->first <= loop_.now();
       delayed_.erase(delayed_.begin())) {
    sides_[1].send(delayed_.begin()->second.first, std::move(delayed_.begin()->second.second));
  }
  for (auto& side : sides_) busy = side.flush() != side.all_planes() || busy;
  return busy ? Time::min() : delayed_.empty() ? never : delayed_.begin()->first;
}

}  // namespace wireproof
