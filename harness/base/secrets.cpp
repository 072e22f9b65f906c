#include "harness/base/secrets.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/process.h"

namespace wireproof {
namespace {

constexpr std::string_view mask = "***";
constexpr std::size_t largest_secret = 1 << 20;

/// Each text with what is shown for it. The longest first, since one may hold another.
std::vector<std::pair<std::string, std::string>> hidden;

void hide(const std::string& text, const std::string& shown = std::string(mask)) {
  if (std::ranges::count(hidden, std::pair(text, shown)) != 0) return;
  hidden.emplace_back(text, shown);
  std::ranges::sort(hidden, std::greater(), [](const auto& each) { return each.first.size(); });
}

/// A URL's login and query often hold a token.
void mask_urls(std::string& text) {
  for (auto at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
    at += 3;
    const auto end = std::min(text.find_first_of(" \t\n'\"", at), text.size());
    const auto url = text.substr(at, end - at);
    if (const auto query = url.find('?'); query != std::string::npos) {
      text.replace(at + query + 1, url.size() - query - 1, mask);
    }
    const auto login = url.substr(0, url.find_first_of("/?")).rfind('@');
    if (login != std::string::npos) text.replace(at, login, mask);
  }
}

std::string stored_text(const SecretSource& source) {
  if (source.variable.empty()) return read_file(source.file, largest_secret);
  const char* value = std::getenv(source.variable.c_str());
  if (value == nullptr) throw InputError("the variable " + source.variable + " is not set");
  return value;
}

}  // namespace

std::string read_secret(const SecretSource& source) {
  try {
    auto secret = stored_text(source);
    secret.erase(secret.find_last_not_of("\r\n") + 1);
    if (secret.starts_with("\xef\xbb\xbf")) secret.erase(0, 3);
    if (secret.empty()) throw InputError(source.variable + source.file + " is empty");
    hide(secret);
    const auto first = secret.find_first_not_of(" \t");
    if (first != std::string::npos)
      hide(secret.substr(first, secret.find_last_not_of(" \t") + 1 - first));
    hide(shell_quote(secret));  // as a shell's trace shows it
    return secret;
  } catch (const InputError& error) {
    throw InputError(source.where + ": cannot read the secret: " + error.what());
  }
}

bool hide_if_secret(std::string name, const std::string& value) {
  constexpr std::size_t shortest_distinct = 4;
  const auto assignment = name + "=";
  for (auto& letter : name) letter = static_cast<char>(std::tolower(letter));
  const auto holds = [&](const char* word) { return name.find(word) != std::string::npos; };
  if (value.empty() || std::ranges::none_of(std::array{"passw", "secret", "token", "community",
                                                       "api-key", "api_key", "apikey"},
                                            holds))
    return false;
  const auto quoted = shell_quote(" " + value);
  // Also as it stands inside a longer quoted word.
  for (const auto& form : {value, quoted.substr(2, quoted.size() - 3)}) {
    hide(assignment + form, assignment + std::string(mask));
    if (value.size() >= shortest_distinct) hide(form);
  }
  return true;
}

std::string without_secrets(std::string text) {
  for (const auto& [secret, shown] : hidden) {
    for (auto at = text.find(secret); at != std::string::npos;
         at = text.find(secret, at + shown.size()))
      text.replace(at, secret.size(), shown);
  }
  mask_urls(text);
  return text;
}

}  // namespace wireproof
