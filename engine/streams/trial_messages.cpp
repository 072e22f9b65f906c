#include "engine/streams/trial_messages.h"

#include "checkers/transports.h"

namespace wireproof {
namespace {

/// A template's protocol, with the bytes that it points into.
struct KeptProtocol {
  ProtocolDescription description;
  StreamProtocol protocol;
};

}  // namespace

ProtocolDescription describe_protocol(const StreamProtocol& protocol) {
  const auto& [name, port, header_size, has_icrc, write_common, fields, fixed] = protocol;
  return {.name = name,
          .port = port,
          .header_size = header_size,
          .has_icrc = has_icrc,
          .fixed = {fixed.begin(), fixed.end()},
          .fields = {fields.begin(), fields.end()}};
}

const StreamProtocol* lasting_protocol(const ProtocolDescription& description) {
  // A template is plain UDP with a header of its own.
  const auto* base = &udp_streams;
  for (const auto* known : stream_protocols()) {
    if (description.name == known->name) base = known;
  }
  const auto key = to_message(description);
  if (key == to_message(describe_protocol(*base))) return base;

  static std::map<std::string, KeptProtocol> templates;
  auto& [kept, protocol] =
      templates.try_emplace(key, KeptProtocol{description, *base}).first->second;
  protocol.name = kept.name.c_str();
  protocol.port = kept.port;
  protocol.header_size = kept.header_size;
  protocol.has_icrc = kept.has_icrc;
  protocol.fixed = kept.fixed;
  protocol.fields = kept.fields;
  return &protocol;
}

const char* lasting_text(const std::string& text) {
  static std::set<std::string> texts;
  return texts.insert(text).first->c_str();
}

}  // namespace wireproof
