#include "cli/check/file_checks.h"

#include <fmt/format.h>

#include "checkers/mrc/mrc_checker.h"
#include "checkers/portals/log_checker.h"
#include "checkers/roce/roce_checker.h"
#include "checkers/srv6/hop_checker.h"
#include "checkers/switch/switch_frames.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/ports/capture_file.h"

namespace wireproof {
namespace {

constexpr std::size_t largest_portals_log = 64 << 20;

/// Reads the packets of a capture file, whatever their link layer.
class PacketFile {
 public:
  explicit PacketFile(const std::string& path) : reader_(path), link_(reader_.link_type()) {}

  /// Returns the next packet, which is valid until the next call. Returns nothing at the end.
  std::optional<NetworkPacket> next() {
    while (const auto frame = reader_.next()) {
      ++number;
      time = Time(frame->time);
      snapped = frame->bytes.size() < frame->length;
      if (const auto packet = unwrap_link(link_, frame->bytes)) return packet;
    }
    return std::nullopt;
  }
  std::optional<CapturedPacket> next_ip() {
    while (const auto packet = next()) {
      if (decode_ip({.type = packet->type, .payload = packet->payload}))
        return CapturedPacket(number, time, *packet);
    }
    return std::nullopt;
  }
  void note_end(CaseResult& result, const char* name) const {
    if (reader_.cut_off())
      result.notes.push_back(fmt::format("{} ends inside frame {}.", name, number + 1));
  }

  // These describe the latest frame.
  std::size_t number = 0;
  Time time;
  bool snapped = false;

 private:
  CaptureReader reader_;
  LinkType link_;
};

template <class Checker>
void add_figures(const Checker& checker, CaseResult& result) {
  for (const auto& [name, figure] : checker.metrics()) {
    const auto [kept, is_new] = result.metrics.emplace(name, figure);
    if (!is_new) kept->second.value += figure.value;
  }
  for (const auto& note : checker.notes()) result.notes.push_back(note);
}

void publish_roce_and_mrc(RoceChecker& roce, MrcChecker& mrc, CaseResult& result,
                          Evidence& evidence) {
  std::vector<CitedFinding> findings;
  if (roce.totals().frames != 0) {
    add_figures(roce, result);
    roce.skip_unchecked();
    findings = roce.finish();
  }
  if (mrc.totals().frames != 0) {
    for (auto& finding : mrc.finish()) findings.push_back(std::move(finding));
    add_figures(mrc, result);
  }
  publish(findings, FrameNumbers::of_capture, result, evidence);
}

}  // namespace

void check_capture(const std::string& path, const CaptureFacts& facts, CaseResult& result,
                   Evidence& evidence, Totals& totals) {
  PacketFile file(path);
  SwitchFrameChecker switching(facts.speed);
  RoceChecker roce(facts.roce);
  MrcChecker mrc(roce.trail(), facts.mrc);
  TransportCheckers others(facts.places);
  const auto counted = [&] {
    return switching.frames() + roce.totals().frames + mrc.totals().frames;
  };
  std::uint64_t frames = 0;
  while (const auto packet = file.next()) {
    const auto before = counted();
    const auto known = roce.totals().frames + mrc.totals().frames;
    const auto inner = switching.add(file.number, file.time, *packet);
    if (!mrc.add(file.number, file.time, *packet, file.snapped))
      roce.add(file.number, file.time, inner);
    const bool is_other = roce.totals().frames + mrc.totals().frames == known &&
                          others.add(file.number, file.time, inner, file.snapped) != nullptr;
    if (is_other || counted() != before) ++frames;
  }

  const auto frames_of_earlier_files = totals.frames;
  totals += roce.totals();
  totals += mrc.totals();
  totals += others.finish(result, evidence);
  totals.frames = frames_of_earlier_files + frames;
  result.metrics = switching.metrics();
  result.main_metrics = {"frames", "retransmitted", "naks", "recovery", "srv6", "pauses"};
  publish_roce_and_mrc(roce, mrc, result, evidence);
  result.metrics["frames"] = {static_cast<double>(frames), "packets"};
  publish(switching.findings(), FrameNumbers::of_capture, result, evidence);
  file.note_end(result, "The file");
  if (frames == 0) {
    result.conclude(
        Verdict::skip,
        fmt::format("none of its {} frames is of a protocol that check knows", file.number));
  } else if (result.verdict == Verdict::skip) {
    result.reason = "no rule applies to its packets";
  }
}

std::string read_log(const std::string& path, std::size_t largest) {
  constexpr std::size_t longest_line = 4 << 20;
  constexpr std::size_t most_words = 16'000'000;
  auto text = read_file(path, largest);
  std::size_t line = 1;
  std::size_t line_length = 0;
  std::size_t words = 0;
  bool in_word = false;
  for (const unsigned char letter : text) {
    const bool ends_line = letter == '\n';
    if (ends_line || (!in_word && letter > ' ')) ++words;
    in_word = letter > ' ';
    line += ends_line ? 1 : 0;
    line_length = ends_line ? 0 : line_length + 1;
    if (line_length > longest_line) {
      throw InputError(fmt::format("{}:{}: the line is longer than the limit of {} MiB", path, line,
                                   longest_line >> 20));
    }
    if (words > most_words) {
      throw InputError(
          fmt::format("{}: more than the limit of {} words and line ends", path, most_words));
    }
  }
  return text;
}

void check_portals_log(const std::string& path, CaseResult& result) {
  PortalsLogChecker checker;
  const auto lines = parse_portals_lines(read_log(path, largest_portals_log), path);
  if (std::ranges::all_of(lines, &PtlLine::is_call))
    throw InputError(path + ": it is a script, with calls alone: give it to run");
  for (const auto& line : lines) {
    Node{.where = path + ": '" + line.text() + "'"}.as([&](auto) { checker.add(line); });
  }
  try {
    for (const auto& finding : checker.finish()) result.add(finding);
  } catch (const Inconclusive& doubt) {
    result.conclude(Verdict::inconclusive, doubt.what());
  }
}

void check_hop(const std::string& before, const std::string& after, CaseResult& result,
               Evidence& evidence, Totals& totals) {
  PacketFile entered(before);
  PacketFile left(after);
  HopChecker checker([&] { return entered.next_ip(); });
  while (const auto packet = left.next_ip()) checker.add_after(*packet);
  checker.finish(result, evidence);
  totals.frames += static_cast<std::uint64_t>(result.metrics["paired"].value);
  entered.note_end(result, "The first file");
  left.note_end(result, "The second file");
  if (result.verdict == Verdict::skip) result.reason = "no SRv6 packet is whole in both files";
}

}  // namespace wireproof
