#pragma once

#include "checkers/transport_checker.h"
#include "harness/wire/streams/stream_protocol.h"

namespace wireproof {

/// Describes a protocol that needs no more than a codec and a checker. docs/development.md says how
/// to add one.
struct Transport {
  const char* name;
  const char* requirements;       ///< The ids of its requirements start with this.
  const StreamProtocol* streams;  ///< It is null if the protocol has no port of its own.
  std::unique_ptr<TransportChecker> (*make_checker)();
};

std::span<const Transport> transports();
/// Returns the stream protocols of RoCE, MRC and plain UDP, and then those of the transports.
std::vector<const StreamProtocol*> stream_protocols();

/// Says where a capture has a protocol, if that is not on its usual port.
struct TransportPlaces {
  std::map<std::string, std::uint16_t> ports;
  std::optional<std::uint8_t> uet_protocol;  ///< Ultra Ethernet rides in IP as this protocol.
};

/// Holds a capture to the rules of every transport.
class TransportCheckers {
 public:
  explicit TransportCheckers(const TransportPlaces& places = {});

  /// Judges a packet. Returns its transport, or null. If `text` is given, it gets the fields.
  const Transport* add(std::size_t frame, Time time, const NetworkPacket& packet,
                       std::string* text = nullptr);
  /// Adds the findings to `result`. If `only` names a transport, the others are left out.
  Totals finish(CaseResult& result, Evidence& evidence, std::string_view only = {});
  // These are complete after `finish`.
  Unjudged unjudged;
  ConnectionTable connections;

 private:
  struct Active {
    const Transport* transport;
    std::uint16_t port;
    std::unique_ptr<TransportChecker> checker;
  };

  std::vector<Active> active_;
  std::optional<std::uint8_t> uet_protocol_;
  Time now_;
};

std::unique_ptr<TransportChecker> make_portals_checker();
std::unique_ptr<TransportChecker> make_uet_checker();
std::unique_ptr<TransportChecker> make_veroce_checker();
std::unique_ptr<TransportChecker> make_ub_checker();

}  // namespace wireproof
