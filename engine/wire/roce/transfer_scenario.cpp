#include "engine/wire/roce/transfer_scenario.h"

#include <fmt/core.h>

#include "engine/dialogue/nic_site.h"
#include "harness/config/schema.h"
#include "harness/spec/roce.h"

namespace wireproof {
namespace {

constexpr std::uint64_t most_bytes = 256 << 20;
/// The YANG model allows this many on one queue pair.
constexpr std::uint64_t most_messages = 4096;
constexpr std::uint64_t most_queue_pairs = 1024;
constexpr std::uint32_t most_pauses = 1'000'000'000;
constexpr std::uint64_t atomic_size = 8;
/// The DSCP lies above the two ECN bits of the traffic class.
constexpr unsigned ecn_bits = 2;

/// The schema has checked that an action is one of these.
Impairment action_named(const std::string& name) {
  static const std::map<std::string, Impairment> actions{
      {"drop", Impairment::drop},
      {"mark", Impairment::mark},
      {"delay", Impairment::delay},
      {"reorder", Impairment::reorder},
      {"duplicate", Impairment::duplicate},
      {"corrupt", Impairment::corrupt},
      {"clear-migreq", Impairment::clear_mig_req}};
  return actions.at(name);
}

Transfer read_transfer(const Node& node) {
  Transfer transfer{.verb = verb_named(node["verb"].text),
                    .queue_pairs = node["queue-pairs"].number(),
                    .messages = node["messages"].number()};
  const auto size = is_atomic(transfer.verb) ? atomic_size : node["size"].as(parse_size);
  if (size == 0 || size * transfer.messages * transfer.queue_pairs > most_bytes) {
    node.refuse(fmt::format("a transfer moves 1 byte to {} MiB", most_bytes >> 20));
  }
  transfer.size = static_cast<std::uint32_t>(size);
  if (const auto* ip = node.find("ip"))
    transfer.ip = ip->text == "ipv4" ? IpVersion::v4 : IpVersion::v6;
  transfer.settings = {.pmtu = node["pmtu"].number(),
                       .timeout = node["timeout"].number(),
                       .retry_count = node["retry-count"].number(),
                       .traffic_class = node["dscp"].number() << ecn_bits};
  transfer.bystander = node["bystander"].text == "true";
  transfer.receive_after = node.maybe("receive-after", parse_duration).value_or(0s);
  if (transfer.receive_after > 0s && !needs_receive(transfer.verb)) {
    node["receive-after"].refuse("this verb takes no receive buffer");
  }
  return transfer;
}

ImpairmentRule read_impairment(const Node& node) {
  const auto number = [&](const char* key) {
    const auto* value = node.find(key);
    return value != nullptr ? std::optional(value->number()) : std::nullopt;
  };
  ImpairmentRule rule{.action = action_named(node["action"].text),
                      .responses = node["packets"].text == "responses",
                      .transfer = number("transfer"),
                      .queue_pair = number("queue-pair"),
                      .psn = number("psn"),
                      .round = number("round"),
                      .every = number("every"),
                      .probability = node["probability"].as(parse_share),
                      .delay = node["by"].as(parse_duration),
                      .where = node.where};
  // A rule that hit every transmission of one PSN would never let the transfer finish.
  if (rule.psn && !rule.round) rule.round = 1;
  return rule;
}

double parse_seconds(std::string_view text) { return to_seconds(parse_duration(text)); }
double parse_percent(std::string_view text) { return 100 * parse_share(text); }
double parse_frames(std::string_view text) { return parse_count(text, most_pauses); }

/// `written` holds the limits as the file has them, and `resolved` with the settings' values.
void read_limits(TransferScenario& scenario, const Node& written, const Node& resolved) {
  const auto limit = [&](const std::string& key,
                         double (*parse)(std::string_view)) -> std::optional<Limit> {
    const auto* entry = written.find(key);
    if (entry == nullptr) return std::nullopt;
    return Limit{.setting = entry->text.starts_with('$') ? entry->text.substr(1) : key,
                 .value = resolved.maybe(key, parse),
                 .is_floor = key.starts_with("min-")};
  };
  scenario.loss_to_nak = limit("max-loss-to-nak", parse_seconds);
  scenario.nak_to_resend = limit("max-nak-to-resend", parse_seconds);
  scenario.recovery = limit("max-recovery", parse_seconds);
  scenario.goodput = limit("min-goodput", parse_percent);
  scenario.bystander_goodput = limit("min-bystander-goodput", parse_percent);
  scenario.pauses = limit("max-pauses", parse_frames);
}

void require_consistent(const TransferScenario& scenario, const Node& root) {
  std::uint64_t bytes = 0;
  std::uint64_t queue_pairs = 0;
  for (const auto& transfer : scenario.transfers) {
    bytes += std::uint64_t{transfer.bytes()} * transfer.queue_pairs;
    queue_pairs += transfer.queue_pairs;
  }
  if (bytes > most_bytes || queue_pairs > most_queue_pairs) {
    root["transfers"].refuse(fmt::format("the limits are {} MiB and {} queue pairs in all",
                                         most_bytes >> 20, most_queue_pairs));
  }
  const auto bystanders = std::ranges::count(scenario.transfers, true, &Transfer::bystander);
  if ((scenario.bystander_goodput || scenario.bystanders_alone) && bystanders == 0) {
    root["transfers"].refuse("none has 'bystander: true'");
  }
  if (scenario.goodput &&
      (scenario.bystanders_alone || bystanders == std::ssize(scenario.transfers))) {
    root["limits"].refuse("min-goodput needs a transfer that is no bystander, in both runs");
  }
}

TransferScenario shortened(TransferScenario scenario, BitRate line_rate) {
  constexpr std::uint32_t halvings = 11;
  constexpr int divisor = 1 << halvings;
  scenario.deadline /= divisor;
  for (auto& rule : scenario.impairments) rule.delay /= divisor;
  for (auto& transfer : scenario.transfers) {
    transfer.receive_after /= divisor;
    auto& exponent = transfer.settings.timeout;
    if (exponent != 0) exponent = std::max(exponent, halvings + 1) - halvings;
    scenario.deadline += transfer.queue_pairs * time_for_a_design(transfer.bytes(), line_rate);
  }
  return scenario;
}

}  // namespace

std::vector<Requirement> TransferScenario::requirements() const {
  std::vector rules{roce::delivers};
  if (loss_to_nak) rules.push_back(roce::nak_time);
  if (nak_to_resend) rules.push_back(roce::resend_time);
  if (recovery) rules.push_back(roce::recovery_time);
  if (goodput) rules.push_back(roce::goodput);
  if (bystander_goodput) rules.push_back(roce::bystanders);
  if (pauses) rules.push_back(roce::no_pauses);
  return rules;
}

TransferScenario TransferScenario::on_link(BitRate line_rate) const {
  if (settings.is_for_simulation) return shortened(*this, line_rate);
  if (!sized_for || line_rate <= *sized_for) return *this;
  auto factor = static_cast<std::uint64_t>(std::ceil(line_rate.bps / sized_for->bps));
  std::uint64_t bytes = 0;
  for (const auto& transfer : transfers) {
    bytes += std::uint64_t{transfer.bytes()} * transfer.queue_pairs;
    factor = std::min({factor, most_bytes / bytes, most_messages / transfer.messages});
  }
  auto scaled = *this;
  for (auto& transfer : scaled.transfers) transfer.messages *= static_cast<std::uint32_t>(factor);
  return scaled;
}

void require_names(const TransferScenario& scenario, const Testbed& testbed) {
  try {
    testbed.device(scenario.from);
    testbed.device(scenario.to);
  } catch (const Unsupported& error) {
    throw InputError(scenario.where + ": " + error.what());
  }
}

TransferScenario read_transfer_scenario(Node document, const Settings& overrides) {
  TransferScenario scenario{.where = document.where};
  scenario.settings = Settings::take_from(document).overridden_by(overrides);
  const auto written_limits = document.find("limits") != nullptr ? document["limits"] : Node();
  scenario.settings.apply(document);
  const auto root = validate(document, "transfers");
  scenario.id = root["id"].text;
  scenario.title = root.text_or("title", "");
  scenario.from = root["from"].text;
  scenario.to = root["to"].text;
  scenario.needs_congestion_control = root.find("needs") != nullptr;
  scenario.deadline = root["deadline"].as(parse_duration);
  scenario.attempts = root["attempts"].number();
  scenario.bystanders_alone = root["compare-with"].text == "bystanders-alone";
  scenario.sized_for = root.maybe("sized-for", parse_bit_rate);
  for (const auto& node : root.items("transfers"))
    scenario.transfers.push_back(read_transfer(node));
  for (const auto& node : root.items("impairments"))
    scenario.impairments.push_back(read_impairment(node));
  if (root.find("limits") != nullptr) read_limits(scenario, written_limits, root["limits"]);
  require_consistent(scenario, root);
  return scenario;
}

}  // namespace wireproof
