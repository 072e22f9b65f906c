#include "engine/wire/mrc/mrc_pair.h"

#include <utility>

#include "engine/wire/mrc/false_sacks.h"

namespace wireproof {
namespace {

constexpr const char* requester_role = "mrc-nic";
constexpr const char* responder_role = "mrc-peer-nic";

/// A trimmed packet keeps this many bytes, which hold every header even inside an SRv6 tunnel.
constexpr std::size_t trim_size = 200;

constexpr std::uint32_t linear_retries = 7;
constexpr std::uint32_t exponential_retries = 4;
/// A transfer gets this many timeouts beyond the recovery timeout, which covers all its retries.
constexpr int timeouts_for_retries = 64;
/// The wire's delays are this many times shorter than the timeout, so they cause no timeout.
constexpr int delays_per_timeout = 64;
/// A packet and its SACK both cross the wire, and the two together must stay well within a timeout.
constexpr int patiences_per_timeout = 4;

NicSite mrc_nic(const Rig& rig, const char* role) {
  NicSite nic(rig, role);
  if (!nic.config.mrc || nic.config.mrc->fixed)
    throw Unsupported("it needs two MRC NICs with agents");
  return nic;
}

}  // namespace

CasePlan MrcPair::plan(const Rig& rig, const Settings& /*settings*/, const Needs& needs) {
  const auto requester = mrc_nic(rig, requester_role);
  const auto responder = mrc_nic(rig, responder_role);
  const auto& declared = responder.config.mrc.value();
  const bool takes_trims =
      declared.capabilities.contains("trim-nack") && declared.dscp.contains("trimmed");
  if (needs.trimming && !takes_trims)
    throw Unsupported("it needs a responder that declares trim-nack and the DSCP 'trimmed'");
  if (needs.two_planes && requester.ports.size() < 2)
    throw Unsupported("it needs NICs with two planes");
  return {.traffic = "makes queue pairs through the agents, exchanges packets, and frees them",
          .devices = {requester.device.name, responder.device.name}};
}

MrcPair::MrcPair(Attempt& attempt, const Settings& given, const Needs& /*needs*/)
    : findings(attempt.findings),
      settings(given),
      attempt_(attempt),
      requester_(mrc_nic(attempt.rig, requester_role)),
      responder_(mrc_nic(attempt.rig, responder_role)),
      monitor_(attempt, {&requester_, &responder_}),
      wire_(attempt, requester_.ports, responder_.ports,
            [this](WireFrame& frame) { inspect(frame); }) {
  attempt.watch.patience = mrc_timeout(settings.timeout) / patiences_per_timeout;
  attempt.watch.cost_of_lost_frame = mrc_timeout(settings.timeout);
  attempt.note(requester_.description());
  attempt.note(responder_.description());
}

void MrcPair::warm_up() {
  connect({});
  const auto fault = run_transfer(nullptr);
  if (!fault) return;
  // The checker may have seen why the transfer failed. What it passed so far was not provoked.
  findings.raise_doubt("the case could not begin");
  conclude();
  throw Inconclusive("even with nothing impaired, " + fault->text);
}

void MrcPair::conclude() {
  attempt_.note("Of the disputed points, the NICs show " + monitor_.mrc().readings().text() + ".");
  monitor_.conclude();
}

void MrcPair::connect_end(const NicSite& nic, const QpRoute& route) {
  const auto& declared = nic.config.mrc.value();
  const MrcSettings queue_pair{.pmtu = pmtu,
                               .send_psn = first_psn_.value(),
                               .receive_psn = first_psn_.value(),
                               .timeout = settings.timeout,
                               .linear_retries = linear_retries,
                               .exponential_retries = exponential_retries,
                               .ev_profile = declared.ev_profile,
                               .cc_profile = declared.cc_profile};
  nic.host.connect_mrc(route, queue_pair, /*will_send=*/&nic == &requester_);
}

void MrcPair::connect(const ConnectOptions& options) {
  owned_.destroy_all();
  dead_plane_.reset();
  first_psn_ = options.first_psn.value_or(Psn(attempt_.random()));
  connection_ = PairConnection(owned_, requester_.host, responder_.host,
                               {.verb = Verb::write_immediate,
                                .count = messages,
                                .size = (packets_per_message - 1) * pmtu + options.last_packet_size,
                                .most_transfers = options.most_transfers});
  const bool has_v6 =
      requester_.config.ip.contains(IpVersion::v6) && responder_.config.ip.contains(IpVersion::v6);
  const auto version = has_v6 ? IpVersion::v6 : IpVersion::v4;
  const auto& near = requester_.address(version);
  const auto& far = responder_.address(version);
  const auto near_qp = connection_->requester().number;
  const auto far_qp = connection_->responder().number;
  ends_ = {MrcChecker::end_of(near, near_qp), MrcChecker::end_of(far, far_qp)};
  connect_end(
      responder_,
      {.qp = far_qp, .remote_qp = near_qp, .address = far.text(), .remote_address = near.text()});
  connect_end(
      requester_,
      {.qp = near_qp, .remote_qp = far_qp, .address = near.text(), .remote_address = far.text()});
}

std::optional<TransferFault> MrcPair::run_transfer(const Rule& rule) {
  auto& connection = connection_.value();
  const auto timeout = mrc_timeout(settings.timeout);
  const auto first_index =
      static_cast<std::int32_t>(connection.first_message()) * packets_per_message;
  log_ = {
      .first_psn = first_psn_, .first_index = first_index, .delay = timeout / delays_per_timeout};
  rule_ = rule;
  responder_.host.post({connection.receives()});
  requester_.host.post({connection.requests()});
  await_transfers(attempt_, {&connection},
                  settings.recovery_timeout + timeouts_for_retries * timeout);
  rule_ = nullptr;
  auto fault = connection.fault();
  connection.next_transfer();
  return fault;
}

MrcWireLog MrcPair::transfer(const Requirement& at_stake, const Rule& rule) {
  const auto fault = run_transfer(rule);
  // A false SACK makes the requester go wrong too, so it is the one to report.
  const auto false_sacks = find_false_sacks(log_);
  for (const auto& finding : false_sacks) add(finding, finding.frames.front(), Basis::certain);
  if (!false_sacks.empty()) throw Abandoned();
  if (fault) {
    add({std::string(at_stake.id), breach_of(at_stake), whole_transfer, fault->text},
        monitor_.last_frame(), fault->basis);
    throw Abandoned();
  }
  if (rule && log_.count(Impairment::none) == log_.data.size())
    throw Inconclusive("the wire found no packet to impair");
  return log_;
}

void MrcPair::add(Finding finding, std::size_t frame, Basis basis) {
  finding.frames = {frame};
  monitor_.add(std::move(finding), ends_, basis);
}

void MrcPair::inspect(WireFrame& frame) {
  const auto port = responder_.config.mrc.value().port.value_or(roce_port);
  const auto view = decode_mrc_frame(frame.arrived.bytes, port);
  if (!view) return;
  const bool is_forward = frame.from == WireSide::near;
  if (is_forward && frame.plane == dead_plane_) frame.impair({.action = Impairment::drop});

  const bool is_of_connection =
      connection_ &&
      view->qp == (is_forward ? connection_->responder() : connection_->requester()).number;
  if (is_of_connection && is_forward && view->is_data()) {
    inspect_data(frame, *view);
    return;
  }
  const WireFeedback feedback{.headers = *view, .time = frame.arrived.time, .frame = record(frame)};
  if (!is_of_connection || is_forward) return;
  if (view->is(MrcOpcode::sack) && !view->answers_probe) log_.sacks.push_back(feedback);
  if (view->is(MrcOpcode::nack)) log_.nacks.push_back(feedback);
}

void MrcPair::inspect_data(WireFrame& frame, const MrcView& view) {
  WireData packet{.index = view.psn - first_psn_,
                  .psn = view.psn,
                  .entropy = {.plane = frame.plane,
                              .source_port = view.source_port,
                              .flow_label = view.outer().flow_label,
                              .destination = view.outer().destination},
                  .is_resend = view.retransmit,
                  .has_immediate = view.has_immediate(),
                  .time = frame.arrived.time};
  frame.flow = view.qp;
  if (rule_ && frame.plane != dead_plane_) {
    Treatment treatment{.action = rule_(packet), .delay = log_.delay, .trim_size = trim_size};
    if (treatment.action == Impairment::trim)
      treatment.trim_dscp = responder_.config.mrc.value().dscp.at("trimmed");
    frame.impair(treatment);
  }
  packet.impairment = frame.treatment().action;
  packet.frame = record(frame);
  // A needless resend from the previous transfer may still be on its way.
  if (packet.index >= log_.first_index) log_.data.push_back(packet);
}

/// The checker holds the responder to each mark and trim, so it sees the frame as it leaves.
std::size_t MrcPair::record(const WireFrame& frame) {
  const auto action = frame.treatment().action;
  const auto number =
      monitor_.record(frame.bytes(), frame.arrived.time, action == Impairment::trim);
  if (action != Impairment::none) monitor_.remark(remark_for(action));
  return number;
}

}  // namespace wireproof
