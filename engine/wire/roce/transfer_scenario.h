#pragma once

#include "generators/roce/impairments.h"
#include "harness/agents/verbs.h"
#include "harness/config/testbed.h"

namespace wireproof {

// The fields are described in harness/config/yang/wireproof-transfers.yang.

struct Transfer {
  Verb verb = Verb::write;
  std::uint32_t queue_pairs = 1;
  std::uint32_t messages = 1;
  std::uint32_t size = 0;
  std::optional<IpVersion> ip;
  QpSettings settings;
  bool bystander = false;
  Duration receive_after{};

  std::uint32_t bytes() const { return messages * size; }  ///< of one queue pair
  std::uint32_t psns() const { return messages * packets_for(size, settings.pmtu); }
};

/// A figure that a case asks for, and its limit if that has a value.
struct Asked {
  bool asked = false;
  std::optional<double> limit;
};

struct TransferScenario {
  std::string id;
  std::string title;
  std::string where;
  Settings settings;
  std::string from;
  std::string to;
  bool needs_congestion_control = false;
  std::vector<Transfer> transfers;
  std::vector<ImpairmentRule> impairments;
  std::vector<std::string> impairment_places;  ///< in the file, for messages
  Duration deadline{};
  unsigned attempts = 1;
  bool bystanders_alone = false;  ///< in the run that goodput is compared with

  Asked loss_to_nak;
  Asked nak_to_resend;
  Asked recovery;
  Asked goodput;
  Asked bystander_goodput;
  Asked pauses;

  std::vector<std::string> requirements() const;
};

/// Throws InputError if the testbed lacks one of its NICs.
void require_names(const TransferScenario& scenario, const Testbed& testbed);

/// Throws InputError.
TransferScenario read_transfer_scenario(Node document, const Settings& overrides);

}  // namespace wireproof
