#include "harness/wire/roce/frame_parts.h"

namespace wireproof {

void FrameParts::write(MutableBytes frame) const {
  copy_bytes(headers, frame.data());
  PendingCopy copy{.from = payload, .to = frame.data() + headers.size()};
  auto end = headers.size() + payload.size();
  if (ip_offset) {
    const auto pad = frame.subspan(end, pad_for(payload.size()));
    std::ranges::fill(pad, 0);
    auto icrc = icrc_through_headers(Bytes(headers).subspan(*ip_offset));
    icrc = continue_crc32(icrc, payload, &copy);
    if (!pad.empty()) icrc = continue_crc32(icrc, pad);
    end += pad.size() + icrc_size;
    store_icrc(frame.first(end), spoils_icrc ? icrc ^ 1 : icrc);
  }
  copy.finish();
  if (end < least_size) std::ranges::fill(frame.subspan(end, least_size - end), 0);
}

Buffer FrameParts::whole() const {
  Buffer frame(size());
  write(frame);
  return frame;
}

}  // namespace wireproof
