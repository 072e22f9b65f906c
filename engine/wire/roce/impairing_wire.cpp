#include "engine/wire/roce/impairing_wire.h"

namespace wireproof {
namespace {

const char* remark_for(Impairment action) {
  constexpr std::array remarks{
      "dropped by the wire",       "marked CE by the wire",
      "delayed by the wire",       "held by the wire until the next had passed",
      "duplicated by the wire",    "corrupted by the wire",
      "MigReq cleared by the wire"};
  return remarks.at(static_cast<std::size_t>(action));
}

}  // namespace

ImpairingWire::ImpairingWire(CaseContext& context, const NicSite& from, const NicSite& to,
                             Witness& witness, Impairments impairments)
    : loop_(*context.rig.loop),
      witness_(witness),
      impairments_(std::move(impairments)),
      sides_{Side{from.port, context.rig.port(from.port), context.recorder.log(from.port, 0)},
             Side{to.port, context.rig.port(to.port), context.recorder.log(to.port, 0)}} {}

void ImpairingWire::add(WireConnection& connection) {
  sides_[0].by_destination[connection.responder.number] = &connection;
  sides_[1].by_destination[connection.requester.number] = &connection;
}

Time ImpairingWire::poll() {
  auto next = never;
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t index = 0; index < sides_[side].config.queues; ++index) {
      for (const auto& frame : sides_[side].port.queue(index).receive()) {
        take(side, frame);
        next = Time::min();
      }
    }
    next = std::min(next, flush(sides_[1 - side]));
  }
  return next;
}

void ImpairingWire::take(std::size_t side, const RxFrame& frame) {
  auto& in = sides_[side];
  auto& out = sides_[1 - side];
  if (in.log != nullptr) in.log->add(frame.bytes, frame.time);
  const auto link = decode_ethernet(frame.bytes);
  if (!link) return;
  if (link->type == EtherType::mac_control) {
    ++figures_.pauses;
    return;
  }
  if (frame.bytes.size() > out.config.mtu + 18U) {
    return witness_.doubt("a frame was larger than the MTU of the port " + out.config.name);
  }
  Waiting waiting{{frame.bytes.begin(), frame.bytes.end()}, frame.time - frame.slack};
  const auto view = decode_roce(link->type, link->payload);
  const auto found =
      view ? in.by_destination.find(view->headers.bth.destination_qp) : in.by_destination.end();
  if (found == in.by_destination.end()) {
    out.outbox.emplace(frame.time, std::move(waiting));
    return;
  }
  auto& connection = *found->second;
  const auto& headers = view->headers;
  connection.last_frame = witness_.record(frame.bytes, frame.time);
  const bool response = side == 1 && headers.kind().is_response();
  const bool request = side == 0 && headers.kind().is_request();
  const auto psn = static_cast<std::uint32_t>(headers.psn() - connection.first_psn);
  const auto* rule =
      (request || response) && psn < connection.psns
          ? impairments_.choose({connection.transfer, connection.index, response, psn})
          : nullptr;
  const bool lost =
      rule != nullptr && (rule->action == Impairment::drop || rule->action == Impairment::corrupt);
  if (request || response) connection.timer.add(headers, frame, lost);
  if (request) figures_.first_request = std::min(figures_.first_request, frame.time);
  if (response && !lost) connection.last_response = frame.time;
  if (rule != nullptr) return impair(*rule, connection, out, std::move(waiting));
  out.outbox.emplace(frame.time, std::move(waiting));
  if (auto held = out.overtaken.extract(&connection)) {
    out.outbox.emplace(frame.time, Waiting{std::move(held.mapped().frame), frame.time});
  }
}

void ImpairingWire::impair(const ImpairmentRule& rule, WireConnection& connection, Side& out,
                           Waiting waiting) {
  const auto now = loop_.now();
  witness_.checker().trail().remark(remark_for(rule.action));
  if (rule.action == Impairment::drop) return;
  if (rule.action == Impairment::reorder && !out.overtaken.contains(&connection)) {
    out.overtaken[&connection] = {std::move(waiting.frame), now + rule.delay};
  } else if (rule.action == Impairment::delay) {
    out.outbox.emplace(now + rule.delay,
                       Waiting{std::move(waiting.frame), waiting.since + rule.delay});
  } else {
    if (rule.action == Impairment::duplicate) {
      out.outbox.emplace(now, waiting);
      witness_.record(waiting.frame, now);
      witness_.checker().trail().remark("the wire's copy");
    } else if (rule.action != Impairment::reorder && alter(waiting.frame, rule.action)) {
      ++figures_.altered;
    }
    out.outbox.emplace(now, std::move(waiting));
  }
}

Time ImpairingWire::flush(Side& out) {
  auto next = never;
  const auto now = loop_.now();
  for (auto held = out.overtaken.begin(); held != out.overtaken.end();) {
    if (held->second.since > now) {
      next = std::min(next, held++->second.since);
    } else {
      out.outbox.emplace(now, std::move(held->second));
      held = out.overtaken.erase(held);
    }
  }
  for (; !out.outbox.empty(); out.outbox.erase(out.outbox.begin())) {
    const auto& [due, waiting] = *out.outbox.begin();
    if (due > now || !out.port.queue(0).send(waiting.frame)) return std::min(next, due);
    const auto sent = loop_.now();
    figures_.longest_delay = std::max(figures_.longest_delay, sent - waiting.since);
    if (figures_.first_request != never)
      figures_.busy += sent - std::max(waiting.since, accounted_until_);
    accounted_until_ = sent;
  }
  return next;
}

}  // namespace wireproof
