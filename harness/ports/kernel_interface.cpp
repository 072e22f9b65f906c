#include "harness/ports/kernel_interface.h"

// glibc's if.h must come before the kernel's, which alone has IFF_LOWER_UP.
#include <net/if.h>

#include <fmt/core.h>
#include <ifaddrs.h>
#include <linux/if.h>
#include <linux/if_link.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "harness/base/files.h"

namespace wireproof {
namespace {

/// Returns the MTU that the request reads or sets, or -1.
int mtu_request(const std::string& name, unsigned long request, int mtu = 0) {
  ifreq data{};
  name.copy(data.ifr_name, IFNAMSIZ - 1);
  data.ifr_mtu = mtu;
  const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const int result = ioctl(fd, request, &data);
  close(fd);
  return result < 0 ? -1 : data.ifr_mtu;
}

}  // namespace

KernelInterface::KernelInterface(std::string name, int mtu) : name_(std::move(name)) {
  const int present = mtu_request(name_, SIOCGIFMTU);
  check_call(present, "use the interface " + name_);
  if (present >= mtu) return;
  check_call(mtu_request(name_, SIOCSIFMTU, mtu), fmt::format("give {} an MTU of {}", name_, mtu));
  mtu_to_restore_ = present;
}

KernelInterface::~KernelInterface() {
  if (mtu_to_restore_ != 0) mtu_request(name_, SIOCSIFMTU, mtu_to_restore_);
}

KernelInterface::State KernelInterface::state() const {
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return {};
  State state;
  for (const auto* entry = all; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_data == nullptr || name_ != entry->ifa_name) continue;
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_PACKET) continue;
    const auto* counts = static_cast<const rtnl_link_stats*>(entry->ifa_data);
    state = {(entry->ifa_flags & IFF_LOWER_UP) != 0, counts->rx_packets, counts->tx_packets};
  }
  freeifaddrs(all);
  return state;
}

}  // namespace wireproof
