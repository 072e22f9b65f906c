#pragma once

#include <map>
#include <string>

namespace wireproof {

/// One piece of configuration that a case needs on a device.
struct Configuration {
  std::string feature;  ///< under which a testbed declares it, such as srv6-psp
  std::string kind;     ///< under which a profile has its scripts, such as sid
  std::string device;
  std::string subject;  ///< the prefix or interface that tells it from others of its kind
  std::string text;     ///< what to configure by hand
  std::map<std::string, std::string> variables;
};

}  // namespace wireproof
