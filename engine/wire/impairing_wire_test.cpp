#include "engine/wire/impairing_wire.h"

#include <gmock/gmock.h>

#include "fixtures/model/virtual_loop.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {
namespace {

using testing::ElementsAre;

/// A port that stamps a burst before the wire gets to it, as a real port does.
class FakePort final : public Port, private PortQueue {
 public:
  explicit FakePort(const Clock& clock) : clock_(clock) {}

  std::vector<Buffer> arriving;
  std::vector<Buffer> sent;
  Time full_until = Time::min();

  Mac mac() const override { return {}; }
  bool link_up() const override { return true; }
  BitRate speed() const override { return {}; }
  PortQueue& queue(std::size_t /*index*/) override { return *this; }
  PortCounts counts() const override { return {}; }
  PortLosses settle() override { return {}; }

 private:
  std::span<TxSlot> reserve(std::size_t /*count*/) override {
    slot_ = {.buffer = buffer_, .mark = &mark_};
    return {&slot_, 1};
  }
  std::size_t transmit() override {
    if (clock_.now() < full_until) return 0;
    const auto frame = slot_.buffer.first(slot_.size);
    sent.emplace_back(frame.begin(), frame.end());
    return 1;
  }
  std::span<const RxFrame> receive() override {
    read_ = std::exchange(arriving, {});
    burst_.clear();
    for (const auto& frame : read_) burst_.push_back({.bytes = frame, .time = clock_.now() - 1us});
    return burst_;
  }

  const Clock& clock_;
  Buffer buffer_ = Buffer(9000);
  std::uint64_t mark_ = 0;
  TxSlot slot_;
  std::vector<Buffer> read_;
  std::vector<RxFrame> burst_;
};

/// Each frame bears its number as its UDP source port.
Buffer numbered_frame(std::uint16_t number, std::size_t payload_size) {
  const auto address = IpAddress::parse("198.18.0.1");
  const IpHeader ip{.source = address, .destination = address, .ecn = Ecn::ect0};
  return encode_ethernet({}, EtherType::ipv4,
                         encode_udp_packet(ip, {.source_port = number}, Buffer(payload_size)));
}

int number_of(Bytes frame) {
  const auto packet = decode_ip(decode_ethernet(frame).value()).value();
  return load<std::uint16_t>(packet.payload, 0);
}

class ImpairingWireTest : public testing::Test {
 protected:
  ImpairingWireTest() {
    rig_.loop = std::make_unique<VirtualLoop>();
    near_ = add_port(near_config_, "near");
    far_ = add_port(far_config_, "far");
    idle_.emplace(rig_);
    attempt_.emplace(idle_->context, std::vector<std::string>());
  }

  /// Sends the frames 1 to 5 in one burst, of which the even ones are a flow. Frame 2 gets the
  /// treatment. Returns the numbers of the frames that leave.
  std::vector<int> cross(const Treatment& treatment, std::size_t payload_size = 200) {
    ImpairingWire wire(*attempt_, {&near_config_}, {&far_config_},
                       [&](std::span<WireFrame> frames) {
                         for (auto& frame : frames) {
                           const auto number = number_of(frame.arrived.bytes);
                           frame.flow = number % 2;
                           if (number != 2) continue;
                           EXPECT_TRUE(frame.impair(treatment));
                         }
                       });
    for (std::uint16_t number = 1; number <= 5; ++number)
      near_->arriving.push_back(numbered_frame(number, payload_size));
    rig_.loop->sleep(100ms);
    std::vector<int> numbers;
    std::ranges::transform(std::exchange(far_->sent, {}), std::back_inserter(numbers), number_of);
    return numbers;
  }

  FakePort* add_port(PortConfig& config, const std::string& name) {
    config.name = name;
    auto port = std::make_unique<FakePort>(*rig_.loop);
    auto* added = port.get();
    rig_.ports[name] = std::move(port);
    return added;
  }

  Rig rig_;
  PortConfig near_config_;
  PortConfig far_config_;
  FakePort* near_ = nullptr;
  FakePort* far_ = nullptr;
  std::optional<IdleCase> idle_;
  std::optional<Attempt> attempt_;
};

TEST_F(ImpairingWireTest, KeepsThePlaceOfAFrameThatItAltersOrDuplicates) {
  for (const auto action : {Impairment::mark, Impairment::corrupt, Impairment::trim})
    EXPECT_THAT(cross({.action = action, .trim_size = 64}), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_THAT(cross({.action = Impairment::duplicate}), ElementsAre(1, 2, 2, 3, 4, 5));
}

TEST_F(ImpairingWireTest, MovesOnlyTheFrameThatItIsAskedTo) {
  EXPECT_THAT(cross({.action = Impairment::drop}), ElementsAre(1, 3, 4, 5));
  EXPECT_THAT(cross({.action = Impairment::delay, .delay = 5ms}), ElementsAre(1, 3, 4, 5, 2));
  EXPECT_THAT(cross({.action = Impairment::reorder, .delay = 5ms}), ElementsAre(1, 3, 4, 2, 5));
  EXPECT_THAT(cross({.action = Impairment::duplicate, .delay = 5ms}),
              ElementsAre(1, 2, 3, 4, 5, 2));
}

TEST_F(ImpairingWireTest, AccountsForTheDelayThatItWasNotAskedFor) {
  cross({.action = Impairment::delay, .delay = 50ms});
  EXPECT_EQ(attempt_->watch.budget().longest_delay, 0s);

  far_->full_until = rig_.loop->now() + 3ms;
  EXPECT_THAT(cross({.action = Impairment::mark}), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_EQ(attempt_->watch.budget().longest_delay, 3ms);
  EXPECT_EQ(attempt_->watch.budget().lost_time, 3ms);
}

TEST_F(ImpairingWireTest, CountsFramesAboveTheMtuAsItsOwnLoss) {
  EXPECT_THAT(cross({}, /*payload_size=*/5000), ElementsAre());
  EXPECT_EQ(attempt_->watch.budget().lost_frames, 5);
}

}  // namespace
}  // namespace wireproof
