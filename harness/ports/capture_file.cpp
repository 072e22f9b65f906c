#include "harness/ports/capture_file.h"

#include <pcap/pcap.h>

#include <array>

#include "harness/base/errors.h"
#include "harness/base/files.h"

namespace wireproof {

void ClosePcap::operator()(pcap* handle) const { pcap_close(handle); }
void ClosePcap::operator()(pcap_dumper* dumper) const { pcap_dump_close(dumper); }

CaptureReader::CaptureReader(const std::string& path) : path_(path) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  handle_.reset(pcap_open_offline_with_tstamp_precision(path.c_str(), PCAP_TSTAMP_PRECISION_NANO,
                                                        error.data()));
  if (!handle_) throw InputError(path + ": " + error.data());
}

std::optional<CapturedFrame> CaptureReader::next() {
  pcap_pkthdr* header = nullptr;
  const std::uint8_t* data = nullptr;
  const int result = pcap_next_ex(handle_.get(), &header, &data);
  if (result == PCAP_ERROR_BREAK) return std::nullopt;
  if (result != 1) throw InputError(path_ + ": " + pcap_geterr(handle_.get()));
  const auto time = std::chrono::seconds(header->ts.tv_sec) + Duration(header->ts.tv_usec);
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
