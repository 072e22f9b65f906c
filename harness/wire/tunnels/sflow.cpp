#include "harness/wire/tunnels/sflow.h"

#include <algorithm>

#include "harness/wire/ip/udp.h"

namespace wireproof {
namespace {

constexpr std::uint16_t sflow_port = 6343;
constexpr std::uint32_t sflow_version = 5;
constexpr std::size_t xdr_word = 4;

enum SampleFormat : std::uint32_t { flow_sample = 1, expanded_flow_sample = 3, discard = 5 };
// So many words name the source and the ports, before the count of records.
constexpr std::size_t sample_words = 7;
constexpr std::size_t expanded_words = 10;
constexpr std::uint32_t raw_header_record = 1;
enum HeaderProtocol : std::uint32_t { of_ethernet = 1, of_ipv4 = 11, of_ipv6 = 12 };

/// Reads the words and byte strings of XDR. Past the end it gives zeros, and sets `is_cut`.
struct XdrReader {
  Bytes rest;
  bool is_cut = false;

  Bytes take(std::size_t size) {
    is_cut = is_cut || size > rest.size();
    const auto taken = rest.first(std::min(size, rest.size()));
    const auto padded = (size + xdr_word - 1) / xdr_word * xdr_word;
    rest = rest.subspan(std::min(padded, rest.size()));
    return taken;
  }
  std::uint32_t word() {
    const auto bytes = take(xdr_word);
    return bytes.size() == xdr_word ? load<std::uint32_t>(bytes, 0) : 0;
  }
  Bytes string() { return take(word()); }
};

void read_raw_header(XdrReader record, SflowDatagram& datagram) {
  const auto protocol = record.word();
  const std::size_t length = record.word();
  const auto stripped = record.word();
  const auto bytes = record.string();
  auto link = protocol == of_ethernet ? LinkType::ethernet : LinkType::unknown;
  if (protocol == of_ipv4 || protocol == of_ipv6) link = LinkType::raw_ip;
  datagram.frames.push_back({link, bytes, bytes.size() + stripped < length});
}

void read_sample(std::uint32_t format, XdrReader sample, SflowDatagram& datagram) {
  if (format != flow_sample && format != expanded_flow_sample && format != discard) return;
  const auto words_before_records = format == expanded_flow_sample ? expanded_words : sample_words;
  sample.take(words_before_records * xdr_word);
  for (auto records = sample.word(); records != 0 && !sample.is_cut; --records) {
    const auto record_format = sample.word();
    const auto body = sample.string();
    if (record_format == raw_header_record) read_raw_header({body}, datagram);
  }
  datagram.is_cut = datagram.is_cut || sample.is_cut;
}

}  // namespace

std::optional<SflowDatagram> decode_sflow(const NetworkPacket& packet) {
  const auto ip = packet.ip();
  const auto udp = ip && !is_later_fragment(*ip) ? decode_udp(*ip) : std::nullopt;
  if (!udp || udp->header.destination_port != sflow_port) return std::nullopt;
  XdrReader reader{udp->payload};
  if (reader.word() != sflow_version) return std::nullopt;
  constexpr std::uint32_t ipv6_agent = 2;
  reader.take(reader.word() == ipv6_agent ? 16 : 4);
  reader.take(3 * xdr_word);  // These are the sub-agent, the sequence number and the uptime.
  SflowDatagram datagram;
  for (auto samples = reader.word(); samples != 0 && !reader.is_cut; --samples) {
    const auto format = reader.word();
    read_sample(format, {reader.string()}, datagram);
  }
  datagram.is_cut = datagram.is_cut || reader.is_cut;
  return datagram;
}

}  // namespace wireproof
