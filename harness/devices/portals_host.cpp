#include "harness/devices/portals_host.h"

#include "harness/base/secrets.h"
#include "harness/base/units.h"
#include "harness/devices/line_channel.h"

namespace wireproof {
namespace {

constexpr std::size_t most_reports = 100'000;

class PortalsAgent final : public PortalsHost {
 public:
  PortalsAgent(const DeviceConfig& device, Loop& loop) : device_(device), loop_(loop) {}

  PtlLines perform(const PtlLines& calls) override {
    try {
      if (!calls.empty() && calls.front().verb == PtlVerb::open) {
        close();
        channel_ = std::make_unique<LineChannel>(device_.portals.value().agent);
      }
      channel_->send(text_of(calls) + "- report");
      PtlLines reports;
      if (loop_.run_for([&] { return read_into(reports); }, device_.command_timeout))
        return reports;
      throw TesterError("the agent did not answer within " +
                        format_duration(device_.command_timeout));
    } catch (const InputError& error) {
      throw TesterError(device_.name +
                        ": the agent's report makes no sense: " + device_words(error.what()));
    } catch (const TesterError& error) {
      throw TesterError(device_.name + ": " + error.what());
    }
  }

  void close() override { channel_.reset(); }

 private:
  /// Returns true at the end of the report. A login banner, or the library's chatter, is passed
  /// over.
  bool read_into(PtlLines& reports) {
    while (const auto line = channel_->poll()) {
      if (line->starts_with("> done")) return true;
      if (line->starts_with("> error ")) throw TesterError(device_words(line->substr(8)));
      if (line->starts_with("> ")) reports.push_back(parse_portals_line(line->substr(2)));
      if (reports.size() > most_reports) throw TesterError("the agent reports without end");
    }
    return false;
  }

  const DeviceConfig& device_;
  Loop& loop_;
  std::unique_ptr<LineChannel> channel_;
};

}  // namespace

std::unique_ptr<PortalsHost> make_portals_agent(const DeviceConfig& device, Loop& loop) {
  return std::make_unique<PortalsAgent>(device, loop);
}

}  // namespace wireproof
