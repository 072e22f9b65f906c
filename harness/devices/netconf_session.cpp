#include "harness/devices/netconf_session.h"

#include <fmt/core.h>
#include <nc_client.h>
#include <sys/socket.h>

#include <array>

#include "harness/base/secrets.h"
#include "harness/devices/driver.h"

namespace wireproof {
namespace {

using Leaves = std::map<std::string, std::string>;
using Tree = std::unique_ptr<lyd_node, void (*)(lyd_node*)>;

constexpr int no_timeout = -1;  // the caller hangs up instead
constexpr int send_timeout_ms = 10'000;

thread_local std::string last_complaint;

void collect(const lyd_node* first, Leaves& leaves) {
  for (const auto* node = first; node != nullptr; node = node->next) {
    if (node->schema != nullptr && (node->schema->nodetype & LYD_NODE_ANY) != 0) {
      const auto* any = reinterpret_cast<const lyd_node_any*>(node);
      if (any->value_type == LYD_ANYDATA_DATATREE) collect(any->value.tree, leaves);
    } else if (const auto* child = lyd_child(node)) {
      collect(child, leaves);
    } else if (const char* value = lyd_get_value(node)) {
      leaves.emplace(LYD_NAME(node), value);
    }
  }
}

}  // namespace

NetconfSession::NetconfSession(const std::vector<std::string>& command) {
  nc_set_print_clb([](NC_VERB_LEVEL /*level*/, const char* text) { last_complaint = text; });
  std::array<int, 2> ends{};
  check_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  socket_ = std::make_unique<Descriptor>(ends[0], "make a socket pair");
  const Descriptor far(ends[1], "make a socket pair");
  child_ = std::make_unique<Child>(command, far.get(), far.get(), errors_.fd());
}

NetconfSession::~NetconfSession() {
  shutdown(socket_->get(), SHUT_RD);  // so that no answer to the goodbye is waited for
  nc_session_free(session_, nullptr);
}

void NetconfSession::hang_up() const { shutdown(socket_->get(), SHUT_RDWR); }

void NetconfSession::broken() const {
  const auto said = errors_.text();
  throw Disconnected(fmt::format("lost its NETCONF session: {}",
                                 device_words(said.empty() ? last_complaint : said)));
}

void NetconfSession::greet() {
  if (session_ != nullptr) return;
  session_ = nc_connect_inout(socket_->get(), socket_->get(), nullptr);
  if (session_ == nullptr) broken();
  nc_client_session_set_not_strict(session_);
}

Leaves NetconfSession::exchange(nc_rpc* request) {
  const std::unique_ptr<nc_rpc, void (*)(nc_rpc*)> owned(request, nc_rpc_free);
  std::uint64_t id = 0;
  if (nc_send_rpc(session_, request, send_timeout_ms, &id) != NC_MSG_RPC) {
    if (nc_session_get_status(session_) != NC_STATUS_RUNNING) broken();
    throw Declined("does not fit the server's YANG modules: " + last_complaint);
  }
  lyd_node* envelope = nullptr;
  lyd_node* output = nullptr;
  auto kind = NC_MSG_NOTIF;
  while (kind == NC_MSG_NOTIF) {
    kind = nc_recv_reply(session_, request, id, no_timeout, &envelope, &output);
  }
  const Tree owned_envelope(envelope, lyd_free_all);
  const Tree owned_output(output, lyd_free_all);
  if (kind != NC_MSG_REPLY) broken();
  Leaves status;
  collect(envelope, status);
  if (status.contains("error-tag") && status["error-severity"] != "warning") {
    const auto message = fmt::format("was refused: {} {}", status["error-tag"],
                                     device_words(status["error-message"]));
    if (status["error-tag"] == "operation-not-supported") throw Declined(message);
    throw TesterError(message);
  }
  Leaves leaves;
  collect(output, leaves);
  return leaves;
}

Leaves NetconfSession::get(const std::string& filter) {
  return exchange(nc_rpc_get(filter.c_str(), NC_WD_UNKNOWN, NC_PARAMTYPE_CONST));
}

void NetconfSession::call(const std::string& rpc) {
  exchange(nc_rpc_act_generic_xml(rpc.c_str(), NC_PARAMTYPE_CONST));
}

/// A candidate with someone else's changes cannot be locked (RFC 6241 §7.5), so they are never
/// committed. Unlocking discards one's own (§8.3.5.2).
void NetconfSession::edit(const std::string& config) {
  const bool staged =
      nc_session_cpblt(session_, "urn:ietf:params:netconf:capability:candidate:") != nullptr;
  const auto target = staged ? NC_DATASTORE_CANDIDATE : NC_DATASTORE_RUNNING;
  exchange(nc_rpc_lock(target));
  try {
    exchange(nc_rpc_edit(target, NC_RPC_EDIT_DFLTOP_NONE, NC_RPC_EDIT_TESTOPT_UNKNOWN,
                         NC_RPC_EDIT_ERROPT_UNKNOWN, config.c_str(), NC_PARAMTYPE_CONST));
    if (staged) exchange(nc_rpc_commit(0, 0, nullptr, nullptr, NC_PARAMTYPE_CONST));
  } catch (const TesterError&) {
    exchange(nc_rpc_unlock(target));
    throw;
  }
  exchange(nc_rpc_unlock(target));
}

}  // namespace wireproof
