#include "harness/ports/dpdk_queue.h"

#include <fmt/core.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>
#include <rte_mbuf_dyn.h>

#include <typeinfo>

#include "harness/base/errors.h"

namespace wireproof {
namespace {

constexpr unsigned cache_size = 256;
/// With a clock that is known less well, a paced frame could be later than one sent by software.
constexpr Duration most_error_for_pacing = 4us;
/// No frame is scheduled further ahead than this.
constexpr Duration longest_lead = 500us;
/// The mark takes a whole line, so that a frame starts on one.
constexpr std::size_t data_offset = sizeof(rte_mbuf) + RTE_CACHE_LINE_SIZE + RTE_PKTMBUF_HEADROOM;

std::shared_ptr<rte_mempool> make_pool(const std::string& name, unsigned ring, std::size_t buffer,
                                       int socket) {
  // Twice a cache for each of two threads, since the main one uses the queue between trials.
  auto* pool =
      rte_pktmbuf_pool_create(name.c_str(), ring + 4 * cache_size, cache_size, RTE_CACHE_LINE_SIZE,
                              static_cast<std::uint16_t>(buffer + RTE_PKTMBUF_HEADROOM), socket);
  check_dpdk(pool == nullptr ? -rte_errno : 0, "allocate packet buffers");
  return {pool, rte_mempool_free};
}

/// With one writer, no locked instruction is needed.
void count_up(std::atomic<std::uint64_t>& counter, std::uint64_t frames) {
  counter.store(counter.load(std::memory_order_relaxed) + frames, std::memory_order_relaxed);
}

/// A NIC has only just written the frame, so its headers are not in this core's cache. Their usual
/// place is known without a wait for the buffer's own fields.
void prefetch_headers(const rte_mbuf* buffer) {
  const auto* usual_start = reinterpret_cast<const char*>(buffer) + data_offset;
  __builtin_prefetch(usual_start);
  __builtin_prefetch(usual_start + RTE_CACHE_LINE_SIZE);
}

/// How many queues this thread polls. It needs a DPDK core id for the pools' caches.
thread_local unsigned attached_queues = 0;

}  // namespace

void check_dpdk(int result, const std::string& what) {
  if (result < 0) throw TesterError(fmt::format("cannot {}: {}", what, rte_strerror(-result)));
}

DpdkQueue::DpdkQueue(std::uint16_t port, std::uint16_t index, const Sizes& sizes,
                     const Clock& clock)
    : port_(port),
      index_(index),
      clock_(clock),
      buffer_size_(sizes.buffer),
      last_poll_(clock.now()),
      last_empty_(last_poll_) {
  const int socket = rte_eth_dev_socket_id(port);
  // A buffer that is forwarded stays in another port's transmit ring for a while.
  rx_pool_ = make_pool(fmt::format("rx{}.{}", port, index), sizes.rx_ring + sizes.tx_ring,
                       sizes.buffer, socket);
  tx_pool_ = make_pool(fmt::format("tx{}.{}", port, index), sizes.tx_ring + spare_count,
                       sizes.buffer, socket);
  check_dpdk(rte_pktmbuf_alloc_bulk(tx_pool_.get(), spares_.data(), spare_count),
             "allocate packet buffers");
  check_dpdk(rte_eth_rx_queue_setup(port, index, sizes.rx_ring, socket, nullptr, rx_pool_.get()),
             "set up a receive queue");
  check_dpdk(rte_eth_tx_queue_setup(port, index, sizes.tx_ring, socket, nullptr),
             "set up a transmit queue");
}

void DpdkQueue::attach_thread() {
  // Without an id the pools still work, only without their caches.
  if (attached_queues++ == 0) rte_thread_register();
}

void DpdkQueue::detach_thread() {
  release_received();
  rte_mempool_cache_flush(nullptr, rx_pool_.get());
  rte_mempool_cache_flush(nullptr, tx_pool_.get());
  if (--attached_queues == 0) rte_thread_unregister();
}

std::span<TxSlot> DpdkQueue::reserve(std::size_t count) {
  const std::size_t reserved = std::min(count, burst_size);
  // A buffer comes back to its pool as one segment with one user. `transmit` sets the rest.
  auto** taken = reinterpret_cast<void**>(outgoing_.data());
  reserved_ = 0;
  if (rte_mempool_get_bulk(tx_pool_.get(), taken, static_cast<unsigned>(reserved)) != 0) return {};
  const auto first_spare = next_spare_;
  for (std::size_t i = 0; i < reserved; ++i) {
    std::swap(outgoing_[i], spares_[(first_spare + i) % spare_count]);
    const auto* soon =
        reinterpret_cast<const char*>(spares_[(first_spare + i + burst_size) % spare_count]);
    __builtin_prefetch(soon, 1);
    __builtin_prefetch(soon + sizeof(rte_mbuf), 1);
    __builtin_prefetch(soon + data_offset, 1);
    __builtin_prefetch(soon + data_offset + RTE_CACHE_LINE_SIZE, 1);
    slots_[i].buffer = {reinterpret_cast<std::uint8_t*>(outgoing_[i]) + data_offset, buffer_size_};
    slots_[i].mark = static_cast<std::uint64_t*>(rte_mbuf_to_priv(outgoing_[i]));
  }
  next_spare_ += reserved;
  reserved_ = static_cast<std::uint16_t>(reserved);
  return {slots_.data(), reserved};
}

inline void DpdkQueue::finish_reserved() {
  for (std::size_t i = 0; i < reserved_; ++i) {
    auto& buffer = *outgoing_[i];
    buffer.data_off = RTE_PKTMBUF_HEADROOM;
    buffer.ol_flags = 0;
    buffer.pkt_len = buffer.data_len = static_cast<std::uint16_t>(slots_[i].size);
  }
}

inline std::size_t DpdkQueue::hand_over_reserved() {
  const auto taken = rte_eth_tx_burst(port_, index_, outgoing_.data(), reserved_);
  if (taken < reserved_) rte_pktmbuf_free_bulk(&outgoing_[taken], reserved_ - taken);
  reserved_ = 0;
  count_up(frames_sent_, taken);
  return taken;
}

std::size_t DpdkQueue::transmit() {
  finish_reserved();
  return hand_over_reserved();
}

bool DpdkQueue::can_pace() const {
  return schedule_flag_ != 0 && nic_clock_->is_confirmed() &&
         port_clock_.error() <= most_error_for_pacing &&
         port_clock_.ticks_at(clock_.now() + longest_lead).has_value();
}

std::size_t DpdkQueue::transmit_at(Time time) {
  finish_reserved();
  // A frame must not leave before the time that it bears, so the clock's error is added.
  const auto ticks = port_clock_.ticks_at(time + port_clock_.error());
  if (ticks && reserved_ != 0) {
    // The NIC keeps the order, so only the first frame needs a time.
    *RTE_MBUF_DYNFIELD(outgoing_[0], stamp_offset_, rte_mbuf_timestamp_t*) = *ticks;
    outgoing_[0]->ol_flags = schedule_flag_;
  }
  return hand_over_reserved();
}

std::size_t DpdkQueue::forward(PortQueue& from, std::span<const RxFrame> frames) {
  if (typeid(from) != typeid(DpdkQueue)) return PortQueue::forward(from, frames);
  auto* source = static_cast<DpdkQueue*>(&from);
  if (std::ranges::count(borrowed_pools_, source->rx_pool_) == 0)
    borrowed_pools_.push_back(source->rx_pool_);
  auto* buffers = &source->incoming_[frames.data() - source->frames_.data()];
  const auto taken =
      rte_eth_tx_burst(port_, index_, buffers, static_cast<std::uint16_t>(frames.size()));
  // The buffers are this port's to free now. Mostly they are the whole burst.
  if (taken == source->held_) {
    source->held_ = 0;
  } else {
    std::fill_n(buffers, taken, nullptr);
  }
  count_up(frames_sent_, taken);
  return taken;
}

void DpdkQueue::release_received() {
  if (held_ != 0) rte_pktmbuf_free_bulk(incoming_.data(), held_);
  held_ = 0;
}

void DpdkQueue::use_clock(NicClock& nic_clock, bool paces) {
  nic_clock_ = &nic_clock;
  check_dpdk(rte_mbuf_dyn_rx_timestamp_register(&stamp_offset_, &stamp_flag_) < 0 ? -rte_errno : 0,
             "find the timestamps");
  if (!paces) return;
  // Both directions have the same field.
  check_dpdk(rte_mbuf_dyn_tx_timestamp_register(nullptr, &schedule_flag_) < 0 ? -rte_errno : 0,
             "schedule frames");
}

void DpdkQueue::stamp_received(Time now) {
  if (port_clock_.wants_reading(now)) {
    if (const auto ticks = nic_clock_->read()) port_clock_.read(now, *ticks, clock_.now());
  }
  for (std::size_t i = 0; i < held_; ++i) {
    if ((incoming_[i]->ol_flags & stamp_flag_) == 0) continue;
    const auto ticks = *RTE_MBUF_DYNFIELD(incoming_[i], stamp_offset_, rte_mbuf_timestamp_t*);
    if (i == 0 && !nic_clock_->is_confirmed()) nic_clock_->confirm_by(ticks);
    const auto stamp = port_clock_.time_of(ticks);
    // One that says less than software knows, or the impossible, is not used.
    if (!stamp || *stamp > now + port_clock_.error() || 2 * port_clock_.error() > frames_[i].slack)
      continue;
    frames_[i].stamp = *stamp;
    frames_[i].stamp_error = port_clock_.error();
  }
}

std::span<const RxFrame> DpdkQueue::receive() {
  release_received();
  held_ = rte_eth_rx_burst(port_, index_, incoming_.data(), burst_size);
  const auto now = clock_.now();
  const auto slack = now - last_empty_;
  auto* frame = frames_.data();
  for (auto* buffer : std::span(incoming_).first(held_)) {
    prefetch_headers(buffer);
    // Some NICs use only a part of each buffer, and chain several. To join them cannot fail, since
    // one buffer has room for the largest frame.
    if (buffer->nb_segs > 1) [[unlikely]]
      rte_pktmbuf_linearize(buffer);
    *frame++ = {{rte_pktmbuf_mtod(buffer, std::uint8_t*), buffer->data_len}, now, slack};
  }
  if (stamp_flag_ != 0) stamp_received(now);
  // The earlier reading of the clock is the one known to come before the poll that found nothing.
  if (held_ == 0) last_empty_ = last_poll_;
  last_poll_ = now;
  count_up(frames_read_, held_);
  return {frames_.data(), held_};
}

}  // namespace wireproof
