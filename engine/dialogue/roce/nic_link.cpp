#include "engine/dialogue/roce/nic_link.h"

namespace wireproof {
namespace {

/// No dialogue provokes so many. A NIC that floods cannot use up the memory.
constexpr std::size_t most_kept = 100'000;

}  // namespace

NicLink::NicLink(CaseContext& context, const NicSite& site, Witness& witness, Duration patience)
    : loop_(*context.rig.loop),
      site_(site),
      port_(context.rig.port(site.port)),
      witness_(witness),
      patience_(patience),
      log_(context.recorder.log(site.port, 0)),
      neighbour_(context.rig.neighbour(site.port)),
      peer_(port_.speed(), {}) {}

Time NicLink::poll() {
  bool busy = false;
  for (std::size_t index = 0; index < site_.port.queues; ++index) {
    auto& queue = port_.queue(index);
    for (const auto& frame : queue.receive()) {
      take(frame, queue);
      busy = true;
    }
  }
  for (std::size_t i = 0; i < burst_size && flush(); ++i) {
    const auto next = peer_.next(loop_.now());
    if (!next) return busy ? Time::min() : peer_.next_due();
    const auto& loses = mailboxes_[next->qp].loses;
    if (!loses || !loses(next->packet))
      outbox_.push_back(encode_roce_frame(next->path, next->packet));
  }
  return Time::min();
}

void NicLink::take(const RxFrame& frame, PortQueue& queue) {
  if (log_ != nullptr) log_->add(frame.bytes, frame.time);
  if (may_be_neighbour_message(frame.bytes)) {
    if (const auto reply = neighbour_.answer(frame.bytes)) queue.send(*reply);
    return;
  }
  const auto view = decode_roce_frame(frame.bytes);
  if (!view || Mac::from(frame.bytes) != port_.mac()) return;
  const auto& ip = view->ip.header;
  const auto own = site_.config.ip.find(ip.version());
  const auto qp = view->headers.bth.destination_qp;
  if (own == site_.config.ip.end() || own->second != ip.source) return;
  const Moment moment{witness_.record(frame.bytes, frame.time), frame.time, frame.slack};
  // Vendors' own congestion control sends probes, which are no answer to anything.
  if (!mailboxes_.contains(qp) || service_of(view->headers.bth.opcode) == Service::vendor) return;
  if (frame.slack > patience_) {
    witness_.doubt_failures("the tester left a frame unread for " + format_duration(frame.slack));
  }
  auto& box = mailboxes_[qp];
  if (box.packets.size() + box.cnps.size() + box.requests.size() >= most_kept) {
    return witness_.doubt("the NIC sent more packets than a dialogue keeps");
  }
  const RoceArrival arrival(*view);
  if (arrival.packet.bth.opcode == Opcode::cnp) {
    box.cnps.push_back({arrival.packet, ip, moment});
  } else if (peer_.find(qp) == nullptr) {
    box.packets.push_back({arrival.packet, ip, moment, {frame.bytes.begin(), frame.bytes.end()}});
  } else {
    if (arrival.packet.kind().is_request()) box.requests.emplace_back(arrival.packet.psn(), moment);
    if (box.loses && box.loses(arrival.packet)) {
      return witness_.checker().trail().remark("dropped by the tester");
    }
    peer_.receive(arrival, frame.time);
  }
}

bool NicLink::flush() {
  for (; !outbox_.empty(); outbox_.pop_front()) {
    const auto now = loop_.now();
    if (!port_.queue(0).send(outbox_.front())) return false;
    if (log_ != nullptr) log_->add(outbox_.front(), now);
    last_sent_ = {witness_.record(outbox_.front(), now), now};
  }
  return true;
}

Moment NicLink::send(Buffer frame) {
  if (frame.size() > site_.port.mtu + 18U) {
    throw Unsupported("a frame is larger than the MTU of the port " + site_.port.name);
  }
  outbox_.push_back(std::move(frame));
  if (!flush() && !loop_.run_for([&] { return outbox_.empty(); }, 10s)) {
    throw Inconclusive("the tester port " + site_.port.name + " takes no frames");
  }
  return last_sent_;
}

}  // namespace wireproof
