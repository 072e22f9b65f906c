#include "harness/wire/tunnels/sflow.h"

#include <algorithm>
#include <map>

#include "harness/wire/ip/udp.h"

namespace wireproof {
namespace {

using SampleKind = SflowSample::Kind;

constexpr std::uint32_t sflow_version = 5;
constexpr std::size_t xdr_word = 4;

enum AgentAddressType : std::uint32_t { ipv4_agent = 1, ipv6_agent = 2 };
enum SampleFormat : std::uint32_t {
  flow_sample = 1,
  counter_sample = 2,
  expanded_flow_sample = 3,
  expanded_counter_sample = 4,
  discard_sample = 5
};
/// This is the raw header among a flow's records, and the generic counters among an interface's.
constexpr std::uint32_t main_record = 1;
enum HeaderProtocol : std::uint32_t { of_ethernet = 1, of_ipv4 = 11, of_ipv6 = 12 };

// In the compact forms, a source and a port each fit one word, with their type in the top bits.
constexpr unsigned source_index_bits = 24;
constexpr unsigned port_value_bits = 30;

constexpr std::uint32_t low_bits_of(std::uint32_t word, unsigned bits) {
  return word & ((1U << bits) - 1);
}

constexpr std::size_t xdr_size(std::size_t size) {
  return (size + xdr_word - 1) / xdr_word * xdr_word;
}

/// Reads the words and byte strings of XDR. Past the end it gives zeros, and sets `is_cut`.
struct XdrReader {
  Bytes rest;
  bool is_cut = false;

  Bytes take(std::size_t size) {
    is_cut = is_cut || size > rest.size();
    const auto taken = rest.first(std::min(size, rest.size()));
    rest = rest.subspan(std::min(xdr_size(size), rest.size()));
    return taken;
  }
  std::uint32_t word() {
    const auto bytes = take(xdr_word);
    return bytes.size() == xdr_word ? load<std::uint32_t>(bytes, 0) : 0;
  }
  std::uint64_t hyper() {
    const std::uint64_t high = word();
    return high << 32 | word();
  }
  Bytes string() { return take(word()); }
  void skip(std::size_t words) { take(words * xdr_word); }
  /// Reads a type and a value, which share a word unless they are expanded.
  std::pair<std::uint32_t, std::uint32_t> typed(bool is_expanded, unsigned value_bits) {
    const auto first = word();
    if (is_expanded) return {first, word()};
    return {first >> value_bits, low_bits_of(first, value_bits)};
  }
};

struct XdrWriter {
  Buffer bytes;

  void words(std::initializer_list<std::uint32_t> values) {
    for (const auto value : values) append<xdr_word>(bytes, value);
  }
  void hyper(std::uint64_t value) { append<2 * xdr_word>(bytes, value); }
  void string(Bytes content) {
    append<xdr_word>(bytes, content.size());
    append(bytes, content);
    bytes.resize(xdr_size(bytes.size()));
  }
  void typed(bool is_expanded, unsigned value_bits, std::uint32_t type, std::uint32_t value) {
    if (is_expanded) {
      words({type, value});
    } else {
      words({type << value_bits | low_bits_of(value, value_bits)});
    }
  }
};

void read_raw_header(XdrReader& record, SflowSample& sample) {
  const auto protocol = record.word();
  sample.frame_length = record.word();
  sample.stripped = record.word();
  const auto bytes = record.string();
  auto link = protocol == of_ethernet ? LinkType::ethernet : LinkType::unknown;
  if (protocol == of_ipv4 || protocol == of_ipv6) link = LinkType::raw_ip;
  sample.header = {link, bytes, bytes.size() + sample.stripped < sample.frame_length};
}

SflowCounts read_counts(XdrReader& record) {
  SflowCounts counts;
  counts.octets = record.hyper();
  counts.unicast = record.word();
  record.skip(2);  // These count multicasts and broadcasts.
  counts.discards = record.word();
  record.skip(2);  // These are the errors, and then the unknown protocols or the promiscuous mode.
  return counts;
}

void read_interface(XdrReader& record, SflowSample& sample) {
  auto& interface = sample.interface.emplace();
  interface.index = record.word();
  record.skip(1);  // This is the type.
  interface.speed = record.hyper();
  record.skip(2);  // These are the duplex mode and the status.
  interface.in = read_counts(record);
  interface.out = read_counts(record);
}

/// Reads the fields that come before a sample's records.
void read_sample_fields(XdrReader& body, SflowSample& sample) {
  sample.sequence = body.word();
  const auto [type, index] = body.typed(sample.is_expanded, source_index_bits);
  sample.source = {type, index};
  if (sample.kind == SampleKind::flow) {
    sample.rate = body.word();
    sample.pool = body.word();
    sample.drops = body.word();
    sample.input = body.typed(sample.is_expanded, port_value_bits).second;
    const auto [kind, value] = body.typed(sample.is_expanded, port_value_bits);
    sample.output = {SflowOutput::Kind{kind}, value};
  } else if (sample.kind == SampleKind::discard) {
    sample.drops = body.word();
    sample.input = body.word();
    sample.output.value = body.word();
    sample.reason = DropReason{body.word()};
  }
}

void read_sample(std::uint32_t format, XdrReader body, SflowDatagram& datagram) {
  if (format < flow_sample || format > discard_sample) return;
  auto& sample = datagram.samples.emplace_back();
  if (format == counter_sample || format == expanded_counter_sample)
    sample.kind = SampleKind::counters;
  if (format == discard_sample) sample.kind = SampleKind::discard;
  sample.is_expanded = format >= expanded_flow_sample;
  read_sample_fields(body, sample);
  const auto read_record = sample.kind == SampleKind::counters ? read_interface : read_raw_header;
  for (auto records = body.word(); records != 0 && !body.is_cut; --records) {
    const auto record_format = body.word();
    XdrReader record{body.string()};
    if (record_format == main_record) read_record(record, sample);
    body.is_cut = body.is_cut || record.is_cut;
  }
  datagram.is_cut = datagram.is_cut || body.is_cut;
}

Buffer raw_header_record(const SflowSample& sample, const SampledFrame& header) {
  auto protocol = of_ethernet;
  if (header.link == LinkType::raw_ip)
    protocol = !header.bytes.empty() && is_ipv4(header.bytes) ? of_ipv4 : of_ipv6;
  XdrWriter record;
  record.words({protocol, sample.frame_length, sample.stripped});
  record.string(header.bytes);
  return record.bytes;
}

Buffer interface_record(const SflowInterface& interface) {
  constexpr std::uint32_t ethernet_type = 6;
  constexpr std::uint32_t full_duplex = 1;
  constexpr std::uint32_t enabled_and_up = 3;
  constexpr std::uint32_t not_available = UINT32_MAX;
  XdrWriter record;
  record.words({interface.index, ethernet_type});
  record.hyper(interface.speed);
  record.words({full_duplex, enabled_and_up});
  for (const auto& counts : {interface.in, interface.out}) {
    record.hyper(counts.octets);
    record.words({counts.unicast, not_available, not_available, counts.discards, not_available, 0});
  }
  return record.bytes;
}

SampleFormat format_of(const SflowSample& sample) {
  if (sample.kind == SampleKind::discard) return discard_sample;
  if (sample.kind == SampleKind::flow)
    return sample.is_expanded ? expanded_flow_sample : flow_sample;
  return sample.is_expanded ? expanded_counter_sample : counter_sample;
}

Buffer sample_body(const SflowSample& sample) {
  const bool is_expanded = format_of(sample) >= expanded_flow_sample;
  XdrWriter body;
  body.words({sample.sequence});
  body.typed(is_expanded, source_index_bits, sample.source.type, sample.source.index);
  if (sample.kind == SampleKind::flow) {
    body.words({sample.rate, sample.pool, sample.drops});
    body.typed(is_expanded, port_value_bits, 0, sample.input);
    body.typed(is_expanded, port_value_bits, static_cast<std::uint32_t>(sample.output.kind),
               sample.output.value);
  } else if (sample.kind == SampleKind::discard) {
    const auto reason = static_cast<std::uint32_t>(sample.reason);
    body.words({sample.drops, sample.input, sample.output.value, reason});
  }
  Buffer record;
  if (sample.header) record = raw_header_record(sample, *sample.header);
  if (sample.interface) record = interface_record(*sample.interface);
  body.words({record.empty() ? 0U : 1U});
  if (record.empty()) return body.bytes;
  body.words({main_record});
  body.string(record);
  return body.bytes;
}

}  // namespace

std::string drop_reason_text(DropReason reason) {
  static const std::map<DropReason, const char*> names{
      {DropReason::unknown, "unknown"},     {DropReason::ttl_exceeded, "TTL exceeded"},
      {DropReason::no_buffer, "no buffer"}, {DropReason::red, "RED"},
      {DropReason::shaping, "shaping"},     {DropReason::other_buffer_drop, "other buffer drop"}};
  const auto number = std::to_string(static_cast<std::uint32_t>(reason));
  return names.contains(reason) ? number + " (" + names.at(reason) + ")" : number;
}

std::vector<SampledFrame> SflowDatagram::frames() const {
  std::vector<SampledFrame> found;
  for (const auto& sample : samples) {
    if (sample.header) found.push_back(*sample.header);
  }
  return found;
}

std::optional<SflowDatagram> decode_sflow(Bytes payload) {
  XdrReader reader{payload};
  if (reader.word() != sflow_version) return std::nullopt;
  SflowDatagram datagram;
  const auto agent = reader.take(reader.word() == ipv6_agent ? 16 : 4);
  if (!reader.is_cut) datagram.agent = IpAddress(agent);
  datagram.sub_agent = reader.word();
  datagram.sequence = reader.word();
  datagram.uptime = reader.word();
  for (auto samples = reader.word(); samples != 0 && !reader.is_cut; --samples) {
    const auto format = reader.word();
    read_sample(format, {reader.string()}, datagram);
  }
  datagram.is_cut = datagram.is_cut || reader.is_cut;
  return datagram;
}

std::optional<SflowDatagram> decode_sflow(const NetworkPacket& packet) {
  const auto ip = packet.ip();
  const auto udp = ip && !is_later_fragment(*ip) ? decode_udp(*ip) : std::nullopt;
  if (!udp || udp->header.destination_port != sflow_port) return std::nullopt;
  return decode_sflow(udp->payload);
}

Buffer encode_sflow(const SflowDatagram& datagram) {
  XdrWriter writer;
  const bool is_v4 = datagram.agent.version() == IpVersion::v4;
  writer.words({sflow_version, is_v4 ? ipv4_agent : ipv6_agent});
  append(writer.bytes, datagram.agent.bytes());
  writer.words({datagram.sub_agent, datagram.sequence, datagram.uptime,
                static_cast<std::uint32_t>(datagram.samples.size())});
  for (const auto& sample : datagram.samples) {
    writer.words({format_of(sample)});
    writer.string(sample_body(sample));
  }
  return writer.bytes;
}

}  // namespace wireproof
