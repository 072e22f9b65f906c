#pragma once

#include <memory>

#include "harness/wire/captures/captured_frame.h"

namespace wireproof {

/// Takes apart a capture file of one format, which is a series of records.
class CaptureFormat {
 public:
  /// Each record shows its size within this many bytes of its start.
  static constexpr std::size_t head_size = 12;
  /// A file shows its format within this many bytes.
  static constexpr std::size_t start_size = 24;

  /// Returns the format of a file with this start: pcap, pcapng or ERF. Returns null for another.
  static std::unique_ptr<CaptureFormat> of(Bytes start);

  virtual ~CaptureFormat() = default;
  /// Returns the size of the record with this head. Throws InputError if no record can have that.
  virtual std::size_t record_size(Bytes head) = 0;
  /// Returns whether a record that the file ends in has lengths that agree. If not, it is damaged.
  virtual bool may_be_cut(Bytes start) const = 0;
  /// Reads a whole record, and returns whether it is a frame. Throws InputError.
  virtual bool read(Bytes record, CapturedFrame& frame) = 0;
};

}  // namespace wireproof
