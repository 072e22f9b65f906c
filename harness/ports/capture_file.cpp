#include "harness/ports/capture_file.h"

#include <pcap/pcap.h>

#include <stdio_ext.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "harness/base/errors.h"
#include "harness/base/files.h"

namespace wireproof {

void ClosePcap::operator()(pcap* handle) const { pcap_close(handle); }
void ClosePcap::operator()(pcap_dumper* dumper) const { pcap_dump_close(dumper); }

CaptureReader::CaptureReader(const std::string& path) : path_(path) {
  auto* file = path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb");
  if (file == nullptr) throw InputError(path + ": " + std::strerror(errno));
  std::setvbuf(file, block_->bytes.data(), _IOFBF, block_->bytes.size());
  __fsetlocking(file, FSETLOCKING_BYCALLER);
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  handle_.reset(
      pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, error.data()));
  if (handle_) return;
  std::fclose(file);
  throw InputError(
      path + ": not an uncompressed pcap or pcapng file, nor a log in UTF-8: " + error.data());
}

LinkType CaptureReader::link_type() const {
  const int type = pcap_datalink(handle_.get());
  if (type == DLT_EN10MB) return LinkType::ethernet;
  if (type == DLT_LINUX_SLL) return LinkType::linux_cooked;
  if (type == DLT_LINUX_SLL2) return LinkType::linux_cooked_v2;
  if (type == DLT_RAW || type == DLT_IPV4 || type == DLT_IPV6) return LinkType::raw_ip;
  throw InputError(path_ + ": its link type is " + pcap_datalink_val_to_description_or_dlt(type) +
                   ", not Ethernet, Linux cooked or raw IP");
}

std::optional<CapturedFrame> CaptureReader::next() {
  pcap_pkthdr* header = nullptr;
  const std::uint8_t* data = nullptr;
  const int result = pcap_next_ex(handle_.get(), &header, &data);
  cut_off_ = result == PCAP_ERROR && std::feof(pcap_file(handle_.get())) != 0;
  if (result == PCAP_ERROR_BREAK || cut_off_) return std::nullopt;
  if (result != 1) throw InputError(path_ + ": " + pcap_geterr(handle_.get()));
  const auto time =
      std::chrono::seconds(header->ts.tv_sec & 0x7fffffff) + Duration(header->ts.tv_usec);
  return CapturedFrame{time, {data, header->caplen}, header->len};
}

CaptureWriter::CaptureWriter(const std::string& path)
    : path_(path),
      handle_(pcap_open_dead_with_tstamp_precision(DLT_EN10MB, 65535, PCAP_TSTAMP_PRECISION_NANO)),
      dumper_(pcap_dump_open(handle_.get(), path.c_str())) {
  if (!dumper_) throw TesterError(std::string("cannot write ") + pcap_geterr(handle_.get()));
}

void CaptureWriter::write(const CapturedFrame& frame) {
  const pcap_pkthdr header{{frame.time / 1s, (frame.time % 1s).count()},
                           static_cast<std::uint32_t>(frame.bytes.size()),
                           static_cast<std::uint32_t>(frame.length)};
  pcap_dump(reinterpret_cast<std::uint8_t*>(dumper_.get()), &header, frame.bytes.data());
}

void CaptureWriter::finish() { check_call(pcap_dump_flush(dumper_.get()), "write " + path_); }

}  // namespace wireproof
