#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "harness/base/time.h"
#include "harness/wire/ethernet/link_layers.h"

struct pcap;
struct pcap_dumper;

namespace wireproof {

struct CapturedFrame {
  Duration time{};  ///< since 1970
  Bytes bytes;      ///< perhaps only the start
  std::size_t length = 0;
};

struct ClosePcap {
  void operator()(pcap* handle) const;
  void operator()(pcap_dumper* dumper) const;
};

/// Reads pcap and pcapng, from a file or, for "-", standard input. Throws InputError.
class CaptureReader {
 public:
  explicit CaptureReader(const std::string& path);
  /// Nothing at the end. The bytes are valid until the next call.
  std::optional<CapturedFrame> next();
  LinkType link_type() const;
  /// Whether the file ended in the middle of a frame, as it does when tcpdump is killed.
  bool cut_off() const { return cut_off_; }

 private:
  /// The kernel copies much faster to whole pages.
  struct alignas(4096) Block {
    std::array<char, 1 << 16> bytes;
  };

  std::string path_;
  std::unique_ptr<Block> block_ = std::make_unique<Block>();
  bool cut_off_ = false;
  std::unique_ptr<pcap, ClosePcap> handle_;
};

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
