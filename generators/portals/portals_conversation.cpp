#include "generators/portals/portals_conversation.h"

namespace wireproof {

void PortalsConversation::request(PtlRequest request, Bytes data) {
  request.serial = serial_++;
  if (request.wants_response()) unanswered_[request.serial] = request;
  link.send(encode_portals_message(request, data));
}

bool PortalsConversation::take_message() {
  if (const auto request = decode_portals_request(message_)) {
    const auto data = Bytes(message_).subspan(request->header_size());
    if (data.size() < request->data_size()) return false;
    Buffer fetched;
    auto response = target_.execute(*request, data, fetched);
    response.serial = request->serial;
    response.cookie = request->cookie;
    response.ack = request->ack;
    if (request->wants_response()) link.send(encode_portals_message(response, fetched));
    return true;
  }
  const auto response = decode_portals_response(message_);
  const auto asked = response ? unanswered_.find(response->serial) : unanswered_.end();
  if (!response || asked == unanswered_.end()) return true;
  const auto data = Bytes(message_).subspan(PtlResponse::header_size);
  if (data.size() < response->data_size(asked->second)) return false;
  answers.push_back({asked->second, *response, {data.begin(), data.end()}});
  unanswered_.erase(asked);
  return true;
}

void PortalsConversation::receive(Bytes payload, Time now) {
  const auto header = decode_portals_packet(payload);
  if (!header || !link.receive(*header, payload.size() > portals_header_size, now)) return;
  append(message_, payload.subspan(portals_header_size));
  if (take_message()) message_.clear();
}

}  // namespace wireproof
