#include "harness/ports/pcapng.h"

#include <map>

namespace wireproof {
namespace {

// The file is big-endian; its byte-order mark says so.
constexpr std::uint32_t section_header_block = 0x0a0d0d0a;
constexpr std::uint32_t interface_block = 1;
constexpr std::uint32_t enhanced_packet_block = 6;
constexpr std::uint16_t comment_option = 1;
constexpr std::uint16_t name_option = 2;
constexpr std::uint16_t resolution_option = 9;

void append_padded(Buffer& body, Bytes bytes) {
  append(body, bytes);
  body.resize((body.size() + 3) / 4 * 4);
}

void append_option(Buffer& body, std::uint16_t code, std::string_view text) {
  append<2>(body, code);
  append<2>(body, text.size());
  append_padded(body, {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
}

void append_block(Buffer& file, std::uint32_t type, Buffer body) {
  append_option(body, 0, "");  // ends the options
  append<4>(file, type);
  append<4>(file, body.size() + 12);
  append(file, body);
  append<4>(file, body.size() + 12);
}

Buffer section_header() {
  Buffer body;
  append<4>(body, 0x1a2b3c4d);
  append<4>(body, 0x0001'0000);        // version 1.0
  append<8>(body, ~std::uint64_t{0});  // length not stated
  return body;
}

Buffer interface_description(const std::string& name) {
  Buffer body;
  append<4>(body, 0x0001'0000);  // Ethernet
  append<4>(body, 65535);
  append_option(body, name_option, name);
  append_option(body, resolution_option, "\x09");  // nanoseconds
  return body;
}

Buffer packet(const EvidenceFrame& frame, std::size_t interface, Duration epoch) {
  Buffer body;
  append<4>(body, interface);
  append<8>(body, (frame.time.time_since_epoch() + epoch).count());
  append<4>(body, frame.bytes.size());
  append<4>(body, frame.length);
  append_padded(body, frame.bytes);
  if (!frame.comment.empty())
    append_option(body, comment_option, frame.comment.substr(0, UINT16_MAX));
  return body;
}

}  // namespace

std::string encode_pcapng(const Evidence& evidence, Duration epoch) {
  Buffer file;
  append_block(file, section_header_block, section_header());
  std::map<std::string, std::size_t> interfaces;
  for (const auto& frame : evidence.frames()) {
    const auto [entry, is_new] = interfaces.emplace(frame.interface, interfaces.size());
    if (is_new) append_block(file, interface_block, interface_description(frame.interface));
    append_block(file, enhanced_packet_block, packet(frame, entry->second, epoch));
  }
  return {file.begin(), file.end()};
}

}  // namespace wireproof
