#pragma once

#include "engine/streams/stream_setup.h"

namespace wireproof {

/// Gives a stream that was bound with one size the mix or range of sizes of its `spec`, at the
/// same rate. For the sizes of a range or the MTU that its protocol cannot make, a second stream
/// of plain UDP is returned. Throws Unsupported if a range exceeds the MTU of a port.
std::vector<BoundStream> with_its_sizes(const BoundStream& stream, const StreamSpec& spec);

/// Returns how long steady traffic must last for each size of a mix or a range to be sent, and for
/// each flow of those and of a mesh to send enough to be judged.
Duration time_to_cover(const std::vector<BoundStream>& streams);

/// Returns words such as "1518-byte frames" or "frames of 3 sizes from 64 to 1518 bytes".
std::string describe_sizes(const StreamPlan& plan);

}  // namespace wireproof
