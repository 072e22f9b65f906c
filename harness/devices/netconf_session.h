#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/base/process.h"

struct nc_session;
struct nc_rpc;

namespace wireproof {

/// A NETCONF session over a command's standard streams. Every call blocks, and throws TesterError
/// if the server refuses, or Disconnected if it has gone.
class NetconfSession {
 public:
  /// Starts the command; `greet` does the rest.
  explicit NetconfSession(const std::vector<std::string>& command);
  NetconfSession(const NetconfSession&) = delete;
  NetconfSession& operator=(const NetconfSession&) = delete;
  ~NetconfSession();

  /// Exchanges hellos and loads the server's YANG modules, unless that is done.
  void greet();
  /// Makes a call that blocks on another thread fail.
  void hang_up() const;

  /// The leaves under a subtree filter, by their names.
  std::map<std::string, std::string> get(const std::string& filter);
  /// Changes the running configuration, through the candidate if the server has one. Only what
  /// `config` marks with an operation is touched.
  void edit(const std::string& config);
  void call(const std::string& rpc);

 private:
  /// Takes over `request`.
  std::map<std::string, std::string> exchange(nc_rpc* request);
  [[noreturn]] void broken() const;

  MemoryStream errors_;
  std::unique_ptr<Descriptor> socket_;
  std::unique_ptr<Child> child_;
  nc_session* session_ = nullptr;
};

}  // namespace wireproof
