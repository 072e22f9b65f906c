#pragma once

#include "checkers/rules/cooked_copies.h"
#include "checkers/transport_checker.h"
#include "harness/wire/streams/stream_protocol.h"

namespace wireproof {

/// A protocol that needs no more than a codec and a checker. docs/development.md says how to add
/// one.
struct Transport {
  const char* name;
  const char* requirements;       ///< how their ids start
  const StreamProtocol* streams;  ///< null if it has neither those nor a port of its own
  std::unique_ptr<TransportChecker> (*make_checker)();
};

std::span<const Transport> transports();
/// Those of the transports, after RoCE, MRC and plain UDP.
std::vector<const StreamProtocol*> stream_protocols();

/// Where a capture has a protocol, if not on its usual port.
struct TransportPlaces {
  std::map<std::string, std::uint16_t> ports;
  std::optional<std::uint8_t> uet_protocol;  ///< Ultra Ethernet directly in IP
};

/// Holds a capture to the rules of every transport.
class TransportCheckers {
 public:
  explicit TransportCheckers(const TransportPlaces& places = {});

  /// Returns the transport that it is of, if any. `text` takes its fields.
  const Transport* add(std::size_t frame, Time time, const NetworkPacket& packet, bool snapped,
                       std::string* text = nullptr);
  /// Given a name, of that transport alone.
  Totals finish(CaseResult& result, Evidence& evidence, std::string_view only = {});

 private:
  struct Active {
    const Transport* transport;
    std::uint16_t port;
    std::unique_ptr<TransportChecker> checker;
  };

  std::vector<Active> active_;
  std::optional<std::uint8_t> uet_protocol_;
  CookedCopies copies_;
};

std::unique_ptr<TransportChecker> make_portals_checker();
std::unique_ptr<TransportChecker> make_uet_checker();
std::unique_ptr<TransportChecker> make_veroce_checker();
std::unique_ptr<TransportChecker> make_ub_checker();

}  // namespace wireproof
