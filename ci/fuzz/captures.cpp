// This is a libFuzzer target for the readers, the decoders and the checkers. An input is a capture
// file, or else a series of frames, each after a byte of flags and a byte with its size in words.

#include "checkers/capture/capture_checker.h"
#include "checkers/srv6/hop_rules.h"
#include "harness/base/errors.h"
#include "harness/wire/captures/capture_formats.h"
#include "harness/wire/ip/neighbour.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

// These are the bits of a frame's flags. The top four choose the time since the frame before.
constexpr unsigned is_whole_frame = 1;
constexpr unsigned link_type_bits = 6;
constexpr unsigned wants_good_icrc = 8;
constexpr std::size_t header_size = 2;
constexpr std::size_t short_form_size = 8;

/// Returns a time from 1 us to 2 s, or else a step back.
Duration time_step(std::uint8_t flags) {
  const int scale = flags >> 4;
  const Duration step = 1us * (1 << 3 * scale / 2);
  return scale == 15 ? -step : step;
}

/// The fuzzer cannot guess an iCRC, and would never get to the transport rules.
void repair_icrc(Buffer& frame, LinkType link) {
  const auto packet = unwrap(link, frame);
  const auto view = packet ? decode_roce(packet->type, packet->payload) : std::nullopt;
  if (!view || !view->icrc_known) return;
  const auto ip =
      MutableBytes(frame).subspan(view->ip.bytes.data() - frame.data(), view->ip.bytes.size());
  store_icrc(ip, compute_icrc(ip));
}

Buffer expand_mrc(Bytes form, const IpAddress& near, const IpAddress& far) {
  const auto psn = Psn(static_cast<std::int8_t>(form[2]) << form[1] / 16);
  MrcDatagram packet{
      {},
      {.opcode = MrcOpcode{form[0]}, .qp = form[1] % 2U, .retransmit = form[7] > 127, .psn = psn}};
  packet.ip = packet.is_feedback() ? IpHeader{far, near} : IpHeader{near, far};
  packet.reth = {256UL * form[3], 1, 64U * form[4]};
  packet.aeth = {form[3], form[4]};
  packet.cack = packet.nack_psn = psn;
  packet.entropy = packet.source_port;
  packet.trigger_offset = static_cast<std::int16_t>(form[3] - 128);
  packet.bitmap_offset = static_cast<std::int16_t>((form[4] - 128) * (form[7] % 128));
  packet.bitmap = form[5];
  packet.reason = NackReason{form[5]};
  packet.received_bytes = form[6];
  packet.payload.resize(packet.is_data() ? 64UL * (form[6] % 32) : 0);
  return encode_mrc_frame({}, packet);
}

/// Builds a frame from a short form, which gives a byte to each field. With whole frames alone, the
/// fuzzer would not soon find two flows that answer each other.
Buffer expand(Bytes form) {
  const auto near = IpAddress::parse("198.18.0.1");
  const auto far = IpAddress::parse("198.18.0.2");
  if (form[0] >> 5 == 6) return expand_mrc(form, near, far);
  RocePacket packet;
  packet.bth = {.opcode = Opcode{form[0]},
                .destination_qp = form[1] % 4U,
                .psn = Psn(static_cast<std::int8_t>(form[2]) << form[1] / 16)};
  packet.reth = {256UL * form[3], 1, 64U * form[4] << form[7] % 32};
  packet.aeth = {form[3], form[4]};
  packet.original = form[5];
  packet.payload.assign(64UL * (form[6] % 32), form[5]);
  return encode_roce_frame({{}, (form[1] & 4) != 0 ? IpHeader{near, far} : IpHeader{far, near}},
                           packet);
}

void judge_file(CaptureFormat& format, Bytes input, CaptureChecker& checker) {
  CapturedFrame frame;
  try {
    while (input.size() >= CaptureFormat::head_size) {
      const auto size = format.record_size(input.first(CaptureFormat::head_size));
      if (size > input.size()) return;
      // The copy lets ASan see a read past the record's end.
      const auto bytes = input.first(size);
      const Buffer record(bytes.begin(), bytes.end());
      if (format.read(record, frame)) checker.add(frame);
      input = input.subspan(size);
    }
  } catch (const InputError&) {
    return;  // A damaged file is rightly refused.
  }
}

void judge_frames(Bytes input, CaptureChecker& checker) {
  Buffer previous;
  Time now;
  while (input.size() >= header_size + short_form_size) {
    const auto flags = input[0];
    const bool raw = (flags & is_whole_frame) != 0;
    const auto body = input.subspan(
        header_size, raw ? std::min(2UL * input[1], input.size() - header_size) : short_form_size);
    const auto link =
        raw ? static_cast<LinkType>((flags & link_type_bits) >> 1) : LinkType::ethernet;
    auto frame = raw ? Buffer(body.begin(), body.end()) : expand(body);
    if ((flags & wants_good_icrc) != 0) repair_icrc(frame, link);
    now += time_step(flags);
    NeighbourEndpoint().answer(frame);
    checker.add({now.time_since_epoch(), frame, frame.size() + input[1] % 2, link});
    if (const auto packet = unwrap(link, frame, Depth::mirrors)) {
      const Buffer bytes(packet->payload.begin(), packet->payload.end());
      if (decode_ip_packet(bytes) && decode_ip_packet(previous)) judge_hop(previous, bytes);
      previous = bytes;
    }
    input = input.subspan(header_size + body.size());
  }
}

void judge(Bytes input) {
  CaptureFacts facts{.speed = BitRate{1e9}};
  if (input.size() % 2 != 0) facts.roce = {.timeout = 10, .retry_count = 2, .rnr_retry = 2};
  CaptureChecker checker(facts);
  const auto start = input.first(std::min(input.size(), CaptureFormat::start_size));
  if (const auto format = CaptureFormat::of(start)) {
    judge_file(*format, input, checker);
  } else {
    judge_frames(input, checker);
  }
  CaseResult result;
  Evidence evidence;
  checker.finish(result, evidence);
}

}  // namespace
}  // namespace wireproof

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  wireproof::judge({data, size});
  return 0;
}
