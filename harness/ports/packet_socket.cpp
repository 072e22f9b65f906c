#include "harness/ports/packet_socket.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>
#include <utility>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/ports/dpdk_arguments.h"
#include "harness/ports/kernel_interface.h"
#include "harness/ports/saved_interface.h"

namespace wireproof {
namespace {

// packet(7) describes the socket's options, and its ring of version 2.

constexpr std::size_t smallest_ring_block = 65536;
constexpr std::size_t ring_blocks = 64;
constexpr std::size_t bytes_of_two_macs = 12;
constexpr unsigned bytes_of_vlan_tag = 4;

template <class Value>
void set_packet_option(const Descriptor& socket, int option, const Value& value) {
  check_call(setsockopt(socket.get(), SOL_PACKET, option, &value, sizeof value),
             "set up a packet socket");
}

/// The memory into which the kernel copies the frames that arrive.
class ReceiveRing {
 public:
  ReceiveRing(const Descriptor& socket, std::size_t frame_room)
      : frame_room_(frame_room),
        block_size_(std::max(std::bit_ceil(frame_room), smallest_ring_block)),
        frames_in_block_(block_size_ / frame_room) {
    set_packet_option(socket, PACKET_VERSION, int{TPACKET_V2});
    set_packet_option(socket, PACKET_RESERVE, bytes_of_vlan_tag);
    const tpacket_req request{.tp_block_size = static_cast<unsigned>(block_size_),
                              .tp_block_nr = ring_blocks,
                              .tp_frame_size = static_cast<unsigned>(frame_room),
                              .tp_frame_nr = static_cast<unsigned>(size())};
    set_packet_option(socket, PACKET_RX_RING, request);
    auto* memory = mmap(nullptr, bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, socket.get(), 0);
    check_call(memory == MAP_FAILED ? -1 : 0, "map the ring of a packet socket");
    memory_ = static_cast<std::uint8_t*>(memory);
  }
  ReceiveRing(const ReceiveRing&) = delete;
  ReceiveRing& operator=(const ReceiveRing&) = delete;
  ~ReceiveRing() { munmap(memory_, bytes()); }

  std::size_t size() const { return ring_blocks * frames_in_block_; }

  /// Returns the next frame, which stays valid until `release`, or no bytes if none has arrived.
  Bytes take() {
    auto& header = header_at(next_);
    const auto status = std::atomic_ref(header.tp_status).load(std::memory_order_acquire);
    if ((status & TP_STATUS_USER) == 0) return {};
    ++next_;
    auto* start = reinterpret_cast<std::uint8_t*>(&header) + header.tp_mac;
    if ((status & TP_STATUS_VLAN_VALID) == 0) return {start, header.tp_snaplen};
    // The kernel has taken the VLAN tag out of the frame, so it is put back.
    const MutableBytes frame(start - bytes_of_vlan_tag, header.tp_snaplen + bytes_of_vlan_tag);
    std::memmove(frame.data(), start, bytes_of_two_macs);
    store<2>(frame, bytes_of_two_macs, header.tp_vlan_tpid);
    store<2>(frame, bytes_of_two_macs + 2, header.tp_vlan_tci);
    return frame;
  }

  /// Gives the frames that were taken back to the kernel.
  void release() {
    for (; released_ != next_; ++released_) {
      std::atomic_ref(header_at(released_).tp_status)
          .store(TP_STATUS_KERNEL, std::memory_order_release);
    }
  }

 private:
  std::size_t bytes() const { return ring_blocks * block_size_; }
  tpacket2_hdr& header_at(std::uint64_t count) const {
    const auto index = count % size();
    const auto offset =
        index / frames_in_block_ * block_size_ + index % frames_in_block_ * frame_room_;
    return *reinterpret_cast<tpacket2_hdr*>(memory_ + offset);
  }

  std::size_t frame_room_;
  std::size_t block_size_;
  std::size_t frames_in_block_;
  std::uint8_t* memory_ = nullptr;
  std::uint64_t next_ = 0;
  std::uint64_t released_ = 0;
};

class PacketSocketPort final : public Port, public PortQueue {
 public:
  PacketSocketPort(const PortConfig& config, const std::string& name, const Clock& clock,
                   const std::string& state_folder)
      : clock_(clock),
        speed_(config.speed.value_or(BitRate{})),
        saved_(name, state_folder),
        interface_(name),
        socket_(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), "open a packet socket"),
        ring_(socket_, buffer_size(config)),
        last_poll_(clock.now()),
        last_empty_(last_poll_) {
    raise_mtu(name, config.mtu);
    for (std::size_t i = 0; i < burst_size; ++i) {
      buffers_[i].resize(buffer_size(config));
      slots_[i] = {.buffer = buffers_[i], .mark = &marks_[i]};
      messages_[i].msg_hdr = {.msg_iov = &pieces_[i], .msg_iovlen = 1};
    }
    attach_to(name);
    mac_ = config.mac.value_or(address_of(name));
  }

  Mac mac() const override { return mac_; }
  bool link_up() const override { return interface_.state().carrier; }
  BitRate speed() const override { return speed_; }
  PortQueue& queue(std::size_t /*index*/) override { return *this; }
  PortCounts counts() const override { return {.sent = sent_, .read = read_}; }

  PortLosses settle() override {
    // This is bounded, since frames may never stop coming.
    for (std::size_t frames = 0; frames < ring_.size() && !receive().empty();) frames += burst_size;
    tpacket_stats since_last{};
    socklen_t size = sizeof since_last;
    check_call(getsockopt(socket_.get(), SOL_PACKET, PACKET_STATISTICS, &since_last, &size),
               "read the counters of a packet socket");
    losses_.unread += since_last.tp_drops;
    return losses_;
  }

  std::span<TxSlot> reserve(std::size_t count) override {
    reserved_ = std::min(count, burst_size);
    return std::span(slots_).first(reserved_);
  }

  std::size_t transmit() override {
    const auto count = std::exchange(reserved_, 0);
    for (std::size_t i = 0; i < count; ++i) pieces_[i] = {buffers_[i].data(), slots_[i].size};
    std::size_t taken = 0;
    while (taken < count) {
      const auto left = static_cast<unsigned>(count - taken);
      const int sent = sendmmsg(socket_.get(), &messages_[taken], left, MSG_DONTWAIT);
      if (sent > 0) {
        taken += sent;
      } else if (errno == ENOBUFS || errno == EMSGSIZE) {
        // The interface dropped the frame, as a veth does that has no carrier or too small an MTU.
        ++losses_.unsent;
        ++taken;
      } else {
        break;
      }
    }
    sent_ += taken;
    return taken;
  }

  std::span<const RxFrame> receive() override {
    ring_.release();
    std::size_t count = 0;
    for (; count < burst_size; ++count) {
      frames_[count].bytes = ring_.take();
      if (frames_[count].bytes.empty()) break;
    }
    const auto now = clock_.now();
    const auto frames = std::span(frames_).first(count);
    for (auto& frame : frames) frame = {frame.bytes, now, now - last_empty_};
    // The earlier reading of the clock is the one known to come before the poll that found nothing.
    if (count == 0) last_empty_ = last_poll_;
    last_poll_ = now;
    if (count != 0) read_ += count;
    return frames;
  }

 private:
  void attach_to(const std::string& name) {
    const auto index = static_cast<int>(if_nametoindex(name.c_str()));
    set_packet_option(socket_, PACKET_IGNORE_OUTGOING, 1);
    set_packet_option(socket_, PACKET_QDISC_BYPASS, 1);
    set_packet_option(socket_, PACKET_ADD_MEMBERSHIP,
                      packet_mreq{.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC});
    const sockaddr_ll address{
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = index};
    check_call(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
               "bind a packet socket to " + name);
  }

  Mac address_of(const std::string& name) const {
    ifreq request{};
    name.copy(request.ifr_name, IFNAMSIZ - 1);
    check_call(ioctl(socket_.get(), SIOCGIFHWADDR, &request), "read the MAC address of " + name);
    const auto* octets = reinterpret_cast<const std::uint8_t*>(request.ifr_hwaddr.sa_data);
    return Mac::from(Bytes(octets, ETH_ALEN));
  }

  const Clock& clock_;
  BitRate speed_;
  SavedInterface saved_;
  KernelInterface interface_;
  Descriptor socket_;
  ReceiveRing ring_;
  Mac mac_;

  std::array<Buffer, burst_size> buffers_;
  std::array<std::uint64_t, burst_size> marks_{};
  std::array<TxSlot, burst_size> slots_;
  std::array<iovec, burst_size> pieces_{};
  std::array<mmsghdr, burst_size> messages_{};
  std::size_t reserved_ = 0;
  std::array<RxFrame, burst_size> frames_;
  Time last_poll_;
  Time last_empty_;  ///< Whatever is read next arrived after this.
  std::atomic<std::uint64_t> sent_ = 0;
  std::atomic<std::uint64_t> read_ = 0;
  PortLosses losses_;
};

}  // namespace

std::unique_ptr<Port> open_packet_socket(const PortConfig& config, const Clock& clock,
                                         const std::string& state_folder) {
  try {
    const auto name = kernel_interface_of(config.dpdk).value();
    return std::make_unique<PacketSocketPort>(config, name, clock, state_folder);
  } catch (const TesterError& error) {
    throw TesterError(fmt::format("{}: port {}: {}", config.where, config.name, error.what()));
  }
}

}  // namespace wireproof
