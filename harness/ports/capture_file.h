#pragma once

#include <memory>
#include <optional>
#include <string>

#include "harness/ports/unpacked_file.h"
#include "harness/wire/captures/capture_formats.h"

struct pcap;
struct pcap_dumper;

namespace wireproof {

struct ClosePcap {
  void operator()(pcap* handle) const;
  void operator()(pcap_dumper* dumper) const;
};

/// Reads pcap, pcapng and ERF, compressed or not, from a file or, for "-", standard input. Throws
/// InputError.
class CaptureReader {
 public:
  explicit CaptureReader(const std::string& path);
  /// Returns null at the end. The frame is valid until the next call.
  const CapturedFrame* next();
  /// Returns how many frames `next` has returned.
  std::size_t frames() const { return frames_; }
  /// Returns whether the file ended in the middle of a frame, as it does when tcpdump is killed.
  bool cut_off() const { return cut_off_; }

 private:
  UnpackedFile file_;
  std::unique_ptr<CaptureFormat> format_;
  CapturedFrame frame_;
  std::size_t frames_ = 0;
  bool cut_off_ = false;
};

/// Returns whether a file starts as a capture does. Throws InputError if it cannot be read.
bool is_capture_file(const std::string& path);

/// Writes Ethernet frames as pcap, with nanoseconds. Throws TesterError.
class CaptureWriter {
 public:
  explicit CaptureWriter(const std::string& path);
  void write(const CapturedFrame& frame);
  void finish();

 private:
  std::string path_;
  std::unique_ptr<pcap, ClosePcap> handle_;
  std::unique_ptr<pcap_dumper, ClosePcap> dumper_;
};

}  // namespace wireproof
