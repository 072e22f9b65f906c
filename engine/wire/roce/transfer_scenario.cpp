#include "engine/wire/roce/transfer_scenario.h"

#include <fmt/core.h>

#include "harness/config/schema.h"
#include "harness/spec/roce.h"

namespace wireproof {
namespace {

constexpr std::uint64_t most_bytes = 256 << 20;

/// The enumerator at the place of the node's text among `names`, which the schema has checked.
template <class Enum>
Enum enumerator(const Node& node, std::initializer_list<std::string_view> names) {
  return static_cast<Enum>(std::ranges::find(names, node.text) - names.begin());
}

Transfer read_transfer(const Node& node) {
  Transfer transfer{
      enumerator<Verb>(node["verb"], {"write", "write-immediate", "send", "send-immediate", "read",
                                      "fetch-add", "compare-swap"}),
      node["queue-pairs"].number(), node["messages"].number()};
  const auto size = is_atomic(transfer.verb) ? 8 : node["size"].as(parse_size);
  if (size == 0 || size * transfer.messages * transfer.queue_pairs > most_bytes) {
    node.refuse(fmt::format("a transfer moves 1 byte to {} MiB", most_bytes >> 20));
  }
  transfer.size = static_cast<std::uint32_t>(size);
  if (const auto* ip = node.find("ip"))
    transfer.ip = ip->text == "ipv4" ? IpVersion::v4 : IpVersion::v6;
  transfer.settings = {.pmtu = node["pmtu"].number(),
                       .timeout = node["timeout"].number(),
                       .retry_count = node["retry-count"].number(),
                       .traffic_class = node["dscp"].number() << 2};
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
  return {
      .action = enumerator<Impairment>(node["action"], {"drop", "mark", "delay", "reorder",
                                                        "duplicate", "corrupt", "clear-migreq"}),
      .responses = node["packets"].text == "responses",
      .transfer = number("transfer"),
      .queue_pair = number("queue-pair"),
      .psn = number("psn"),
      .round = number("round") || !number("psn") ? number("round") : 1,
      .every = number("every"),
      .probability = node["probability"].as(parse_share),
      .delay = node["by"].as(parse_duration)};
}

double parse_seconds(std::string_view text) { return to_seconds(parse_duration(text)); }
double parse_frames(std::string_view text) { return parse_count(text, 1'000'000'000); }

void require_consistent(const TransferScenario& scenario, const Node& root) {
  std::uint64_t bytes = 0;
  std::uint64_t queue_pairs = 0;
  for (const auto& transfer : scenario.transfers) {
    bytes += std::uint64_t{transfer.bytes()} * transfer.queue_pairs;
    queue_pairs += transfer.queue_pairs;
  }
  if (bytes > most_bytes || queue_pairs > 1024) {
    root["transfers"].refuse(
        fmt::format("the limits are {} MiB and 1024 queue pairs in all", most_bytes >> 20));
  }
  const auto bystanders = std::ranges::count(scenario.transfers, true, &Transfer::bystander);
  if ((scenario.bystander_goodput.asked || scenario.bystanders_alone) && bystanders == 0) {
    root["transfers"].refuse("none has 'bystander: true'");
  }
  if (scenario.goodput.asked &&
      (scenario.bystanders_alone || bystanders == std::ssize(scenario.transfers))) {
    root["limits"].refuse("min-goodput needs a transfer that is no bystander, in both runs");
  }
}

}  // namespace

std::vector<std::string> TransferScenario::requirements() const {
  std::vector ids{std::string(roce::delivers.id)};
  for (const auto& [figure, rule] : {std::pair{&loss_to_nak, &roce::nak_time},
                                     {&nak_to_resend, &roce::resend_time},
                                     {&recovery, &roce::recovery_time},
                                     {&goodput, &roce::goodput},
                                     {&bystander_goodput, &roce::bystanders},
                                     {&pauses, &roce::no_pauses}}) {
    if (figure->asked) ids.emplace_back(rule->id);
  }
  return ids;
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
  const auto asked = document.find("limits") != nullptr ? document["limits"] : Node();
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
  for (const auto& node : root.items("transfers"))
    scenario.transfers.push_back(read_transfer(node));
  for (const auto& node : root.items("impairments")) {
    scenario.impairments.push_back(read_impairment(node));
    scenario.impairment_places.push_back(node.where);
  }
  const auto limit = [&](const char* key, double (*parse)(std::string_view)) {
    return Asked{asked.find(key) != nullptr, root["limits"].maybe(key, parse)};
  };
  scenario.loss_to_nak = limit("max-loss-to-nak", parse_seconds);
  scenario.nak_to_resend = limit("max-nak-to-resend", parse_seconds);
  scenario.recovery = limit("max-recovery", parse_seconds);
  scenario.goodput = limit("min-goodput", parse_share);
  scenario.bystander_goodput = limit("min-bystander-goodput", parse_share);
  scenario.pauses = limit("max-pauses", parse_frames);
  require_consistent(scenario, root);
  return scenario;
}

}  // namespace wireproof
