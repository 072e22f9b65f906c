#pragma once

#include "harness/config/testbed.h"

namespace wireproof {

std::optional<std::uint16_t> read_usid(const Node& holder);
Named read_named(const Node& node);

/// Reads the parts of a validated testbed that say how to drive a device. Throws InputError.
class DeviceReader {
 public:
  explicit DeviceReader(const TestbedContext& context) : context_(context) {}

  DeviceConfig device(const Node& node);
  /// A hook's `off`, `on` and `state` become the commands with these names.
  Scripts hook(const Node& node, const std::string& off, const std::string& on,
               const std::string& state) const;

  /// A path in the file starts from the file's folder.
  std::string path(const std::string& text) const;

 private:
  const Node& profile(const Node& name);
  Scripts scripts(const Node& node);
  SecretSource secret(const Node& node) const;
  std::map<std::string, SecretSource> secrets(const Node& node) const;
  RedfishConfig redfish(const Node& node) const;

  const TestbedContext& context_;
  std::map<std::string, Node> profiles_;
};

}  // namespace wireproof
