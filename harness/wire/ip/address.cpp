#include "harness/wire/ip/address.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/ether.h>

#include <algorithm>
#include <charconv>

#include "harness/base/errors.h"

namespace wireproof {

Mac Mac::from(Bytes bytes) {
  Mac mac;
  std::copy_n(bytes.begin(), mac.octets.size(), mac.octets.begin());
  return mac;
}

Mac Mac::parse(std::string_view text) {
  ether_addr address{};
  if (ether_aton_r(std::string(text).c_str(), &address) == nullptr) {
    throw InputError(fmt::format("'{}' is not a MAC address such as 02:00:00:00:00:01", text));
  }
  return from(address.ether_addr_octet);
}

std::string Mac::text() const { return fmt::format("{:02x}", fmt::join(octets, ":")); }

IpAddress IpAddress::parse(std::string_view text) {
  const bool v6 = text.find(':') != std::string_view::npos;
  std::array<std::uint8_t, 16> octets{};
  if (inet_pton(v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), octets.data()) != 1) {
    throw InputError(fmt::format("'{}' is not an IP address", text));
  }
  return IpAddress(Bytes(octets).first(v6 ? 16 : 4));
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const int family = version_ == IpVersion::v6 ? AF_INET6 : AF_INET;
  return inet_ntop(family, octets_.data(), text.data(), text.size());
}

Prefix Prefix::parse(std::string_view text) {
  const auto slash = std::min(text.find('/'), text.size());
  Prefix prefix{IpAddress::parse(text.substr(0, slash))};
  const auto digits = text.substr(std::min(slash + 1, text.size()));
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), prefix.length);
  if (error != std::errc{} || end != digits.end() ||
      prefix.length > 8 * prefix.address.bytes().size()) {
    throw InputError(fmt::format("'{}' needs a valid prefix length, as in 198.18.1.2/24", text));
  }
  return prefix;
}

bool Prefix::contains(const IpAddress& other) const {
  if (other.version() != address.version()) return false;
  const auto whole = length / 8;
  const auto ours = address.bytes();
  const auto theirs = other.bytes();
  return std::ranges::equal(ours.first(whole), theirs.first(whole)) &&
         (length % 8 == 0 || (ours[whole] ^ theirs[whole]) >> (8 - length % 8) == 0);
}

std::string Prefix::text() const { return fmt::format("{}/{}", address.text(), length); }

}  // namespace wireproof
