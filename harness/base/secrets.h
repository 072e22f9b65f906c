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

/// Hides the login and query of a URL in `value`. If `name` is called like a password or a token,
/// it hides the whole value, and returns true.
bool hide_if_secret(const std::string& name, const std::string& value);

/// Declares a version or a model, which gates and scripts act on. A secret that is an ordinary word
/// is not masked at the start of a version, as in "cumulus 5.9". It is in "Bad password cumulus".
void keep_visible(const std::string& identifier);

/// Masks text that is about to leave the program. Nothing that the program acts on passes through
/// this. It also hides the logins and queries of URLs. Any thread may call it.
std::string without_secrets(std::string text);

/// Returns what a device printed, as a message may quote it. The text is masked before it is cut,
/// and more strictly than the program's own words can be: for a password such as "1" or "fail" too.
std::string device_words(std::string text);

}  // namespace wireproof
