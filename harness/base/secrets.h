#pragma once

#include <string>

namespace wireproof {

/// Where a secret is kept: in an environment variable or a file.
struct SecretSource {
  std::string variable;
  std::string file;
  std::string where;  ///< the place that names it, for messages
};

/// Reads a secret, which `without_secrets` hides from then on. Throws InputError.
std::string read_secret(const SecretSource& source);

/// For a setting that is called like a password or a token, though none should be given so.
/// Returns whether it is one.
bool hide_if_secret(std::string name, const std::string& value);

/// For text from a device, before it is cut, shown or stored. It also hides the logins and queries
/// of URLs. Safe on any thread once the secrets have been read.
std::string without_secrets(std::string text);

}  // namespace wireproof
