#include "harness/ports/capture_file.h"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include "harness/base/errors.h"
#include "harness/base/files.h"

namespace wireproof {

void ClosePcap::operator()(pcap* handle) const { pcap_close(handle); }
void ClosePcap::operator()(pcap_dumper* dumper) const { pcap_dump_close(dumper); }

CaptureReader::CaptureReader(const std::string& path)
    : file_(path), format_(CaptureFormat::of(file_.peek(CaptureFormat::start_size))) {
  if (format_) return;
  const auto* other = path == "-" ? "and a log must be given as a file" : "nor a log in UTF-8";
  throw InputError(fmt::format("{}: not a pcap, pcapng or ERF file, {}", path, other));
}

const CapturedFrame* CaptureReader::next() {
  const auto with_frame_number = [&](const auto& step) {
    try {
      return step();
    } catch (const InputError& error) {
      const auto place = frames_ == 0 ? "" : fmt::format("after frame {}: ", frames_);
      throw InputError(fmt::format("{}: {}{}", file_.path(), place, error.what()));
    }
  };
  for (;;) {
    const auto head = file_.peek(CaptureFormat::head_size);
    if (head.empty()) return nullptr;
    cut_off_ = head.size() < CaptureFormat::head_size;
    if (cut_off_) return nullptr;
    const auto size = with_frame_number([&] { return format_->record_size(head); });
    const auto record = file_.peek(size);
    cut_off_ = record.size() < size;
    if (cut_off_ && format_->may_be_cut(record)) return nullptr;
    if (cut_off_) {
      throw InputError(fmt::format("{}: after frame {}: a record states the impossible size {}",
                                   file_.path(), frames_, size));
    }
    file_.skip(size);
    if (!with_frame_number([&] { return format_->read(record, frame_); })) continue;
    ++frames_;
    return &frame_;
  }
}

bool is_capture_file(const std::string& path) {
  return CaptureFormat::of(UnpackedFile(path).peek(CaptureFormat::start_size)) != nullptr;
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
