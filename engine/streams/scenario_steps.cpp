#include "engine/streams/scenario_steps.h"

#include <set>

namespace wireproof {
namespace {

/// A length that is drawn from a range is a whole number of these.
constexpr Duration drawn_length_step = 1ms;

/// Reads `for`, which in a `random` step may be a range such as 100ms..2s.
void read_length(const Node& node, bool may_be_range, Step& step) {
  const auto dots = node.text.find("..");
  if (dots == std::string::npos) {
    step.length = positive_duration(node);
    return;
  }
  if (!may_be_range) node.refuse("a range applies only to the faults of 'random'");
  auto bound = node;
  bound.text = node.text.substr(0, dots);
  step.length = positive_duration(bound);
  bound.text = node.text.substr(dots + 2);
  step.length_spread = positive_duration(bound) - step.length;
  if (step.length_spread < 0s) node.refuse("a range starts with its shorter time");
}

Step read_fault(const Node& node, bool is_drawn) {
  Step step{.where = node.where};
  for (const auto& [key, kind] : {std::pair{"link-down", FaultKind::link_down},
                                  {"link-up", FaultKind::link_up},
                                  {"flap", FaultKind::flap},
                                  {"black-hole", FaultKind::black_hole},
                                  {"restart", FaultKind::restart},
                                  {"upgrade", FaultKind::restart}}) {
    if (const auto* target = node.find(key)) {
      step.fault = kind;
      step.target = target->text;
    }
  }
  if (const auto* length = node.find("for")) read_length(*length, is_drawn, step);
  step.silent = step.fault == FaultKind::black_hole;
  if (step.silent && step.length == 0s) step.fault = FaultKind::link_down;
  step.kind = node.text_or("kind", step.kind);
  step.upgrade = node.find("upgrade") != nullptr;
  step.image = node.text_or("image", "");
  step.version = node.text_or("version", "");
  return step;
}

void read_draw(const Node& node, Step& step) {
  std::set<std::string> links;
  for (const auto& choice : node.items("random")) {
    const auto& part = step.parts.emplace_back(read_fault(choice, true));
    if (part.fault != FaultKind::restart) links.insert(part.target);
  }
  auto& draw = step.draw.emplace();
  if (const auto* seed = node.find("seed")) draw.seed = seed->number();
  if (const auto* at_once = node.find("at-once")) {
    draw.at_once = at_once->number();
    if (draw.at_once > std::max<std::size_t>(links.size(), 1))
      at_once->refuse("is more than the links to choose from");
  }
}

void read_together(const Node& node, Step& step) {
  std::set<std::string> links;
  for (const auto& each : node.items("together")) {
    const auto& part = step.parts.emplace_back(read_fault(each, false));
    if (!links.insert(part.target).second) each.refuse("this link has a fault already");
    if (part.lasts() && step.count > 1) each.refuse("a fault that lasts cannot be repeated");
  }
}

Step read_step(const Node& node) {
  if (const auto* wait = node.find("wait")) return {.length = positive_duration(*wait)};
  auto step = read_fault(node, false);
  if (const auto* hold = node.find("hold")) step.hold = positive_duration(*hold);
  if (const auto* count = node.find("count")) step.count = count->number<std::uint16_t>();
  if (node.find("random") != nullptr) read_draw(node, step);
  read_together(node, step);
  if (!step.parts.empty()) step.fault = step.parts.front().fault;
  if (!step.fault) node.refuse("the list of faults is empty");
  return step;
}

/// `down` holds the links that earlier steps leave down, and whether each is down silently.
void follow_link_state(Step& fault, const Node& node, std::map<std::string, bool>& down) {
  if (fault.fault == FaultKind::link_up) {
    const auto lifted = down.extract(fault.target);
    if (!lifted) node.refuse("no earlier step takes this link down");
    fault.silent = lifted.mapped();
  } else if (fault.fault != FaultKind::restart && down.contains(fault.target)) {
    node.refuse("an earlier step leaves this link down");
  } else if (fault.lasts()) {
    down[fault.target] = fault.silent;
  }
}

/// The standard's distributions differ between libraries, and a seed must mean the same in each.
std::size_t draw_below(std::size_t bound, std::mt19937& random) { return random() % bound; }

/// Draws a restart, which comes alone, or else faults on as many links as the step asks for.
Step draw_step(Step step, std::mt19937& random) {
  auto choices = std::exchange(step.parts, {});
  const auto at_once = step.draw.value().at_once;
  while (step.parts.size() < at_once && !choices.empty()) {
    auto fault = choices[draw_below(choices.size(), random)];
    const auto lengths = fault.length_spread / drawn_length_step + 1;
    fault.length += drawn_length_step * draw_below(lengths, random);
    std::erase_if(choices, [&](const Step& other) {
      const bool restarts = fault.fault == FaultKind::restart || other.fault == FaultKind::restart;
      return restarts || other.target == fault.target;
    });
    step.parts.push_back(fault);
  }
  step.fault = step.parts.front().fault;
  step.draw.reset();
  step.count = 1;
  return step;
}

}  // namespace

Duration positive_duration(const Node& node) {
  const auto duration = node.as(parse_duration);
  if (duration <= 0s) node.refuse("must be above zero");
  return duration;
}

std::vector<Step> read_timeline(const std::vector<Node>& nodes) {
  std::vector<Step> steps;
  std::map<std::string, bool> down;
  for (const auto& node : nodes) {
    auto& step = steps.emplace_back(read_step(node));
    if (step.parts.empty()) follow_link_state(step, node, down);
    for (auto& part : step.parts) follow_link_state(part, node, down);
  }
  return steps;
}

std::vector<Step> with_faults_drawn(const std::vector<Step>& timeline, std::mt19937& random) {
  std::vector<Step> steps;
  for (const auto& step : timeline) {
    if (!step.draw) {
      steps.push_back(step);
      continue;
    }
    std::mt19937 own(step.draw->seed ? *step.draw->seed : random());
    for (unsigned i = 0; i < step.count; ++i) steps.push_back(draw_step(step, own));
  }
  return steps;
}

}  // namespace wireproof
