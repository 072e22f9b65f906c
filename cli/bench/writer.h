#pragma once

#include <atomic>

#include "engine/peers/collectives/rank_peers.h"

namespace wireproof {

/// One end of a connection on which a collective's transport keeps a window of writes under way.
class alignas(cache_line_size) Writer final : public Endpoint {
 public:
  static constexpr std::uint32_t message_size = 128 << 10;

  /// Both ends have the queue pair number `qp`. `spec` and `ports` must outlive the writer.
  Writer(const JobSpec& spec, const PortGroup& ports, const IpHeader& ip, std::uint32_t qp)
      : peer_(make_rank_peer(spec, ports)),
        qp_(qp),
        slots_(spec.window / message_size),
        packets_per_message_(message_size / spec.pmtu),
        remote_(peer_->connect({.qp = qp,
                                .remote_qp = qp,
                                .ip = ip,
                                .source_port = first_dynamic_port,
                                .memory = spec.window})) {
    for (std::uint32_t slot = 0; slot < slots_; ++slot) post_receive();
  }

  /// Makes this end the sender.
  void start_writing() {
    for (std::uint32_t slot = 0; slot < slots_; ++slot) post_write(slot);
  }

  // These two are for any thread.
  /// Returns how many packets the writes had that have completed.
  std::uint64_t delivered() const { return completed_ * packets_per_message_; }
  bool has_failed() const { return has_failed_; }

  void receive(std::size_t plane, const RxFrame& frame) override { peer_->receive(plane, frame); }
  void end_burst() override {
    peer_->end_burst();
    for (const auto& done : peer_->poll(qp_)) {
      if (done.status != Status::success) {
        has_failed_ = true;
      } else if (done.receive) {
        post_receive();
      } else {
        post_write(static_cast<std::uint32_t>(completed_++ % slots_));
      }
    }
  }
  bool next_frame(PlaneMask ready, Time now, Outgoing& outgoing) override {
    return peer_->next_frame(ready, now, outgoing);
  }
  Time next_timer() const override { return peer_->next_timer(); }

 private:
  void post_receive() { peer_->post({.verb = Verb::receive, .qp = qp_}); }
  void post_write(std::uint32_t slot) {
    const auto offset = slot * message_size;
    peer_->post({.verb = Verb::write_immediate,
                 .size = message_size,
                 .offset = offset,
                 .qp = qp_,
                 .remote_address = remote_.address + offset,
                 .r_key = remote_.r_key});
  }

  std::unique_ptr<RankPeer> peer_;
  std::uint32_t qp_;
  std::uint32_t slots_;
  std::uint32_t packets_per_message_;
  QpHandle remote_;
  std::atomic<std::uint64_t> completed_ = 0;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace wireproof
