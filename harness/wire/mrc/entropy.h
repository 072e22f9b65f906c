#pragma once

#include "harness/wire/srv6/srv6.h"

namespace wireproof {

/// An MRC entropy value (EV): what picks one path, and the plane that it is on.
struct Entropy {
  std::size_t plane = 0;
  std::uint16_t source_port = 0xc000;
  std::uint32_t flow_label = 0;
  std::vector<IpAddress> segments;  ///< uSID containers, in the order of travel
  SrhForm form = SrhForm::reduced;
  bool denied = false;
};

/// One slot of a generated EV, as in mrc_ctl.h.
struct EntropyField {
  unsigned width = 16;
  std::uint32_t initial = 0;
  std::uint32_t mask = 0;  ///< the bits that vary
  std::uint32_t least = 0;
  std::uint32_t most = 0;
};

/// Throws InputError for a field that cannot be.
void require_valid(const EntropyField& field);

/// Takes from the top of `compact` as many bits for each field as its mask has, and puts them in
/// the mask's places. Throws InputError if bits are left over.
Buffer expand_entropy(const std::vector<EntropyField>& fields, std::uint64_t compact);

/// The first `count` compact values whose fields lie within their bounds, the last field counting
/// fastest; fewer if there are no more.
std::vector<std::uint64_t> compact_entropies(const std::vector<EntropyField>& fields,
                                             std::size_t count);

/// Containers of up to six uSIDs each, in a 32-bit block.
std::vector<IpAddress> usid_containers(const IpAddress& block,
                                       const std::vector<std::uint16_t>& usids);

}  // namespace wireproof
