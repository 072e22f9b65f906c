#include "harness/ports/kernel_interface.h"

// glibc's if.h must come before the kernel's, which alone has IFF_LOWER_UP.
#include <net/if.h>

#include <ifaddrs.h>
#include <linux/if.h>
#include <linux/if_link.h>

namespace wireproof {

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
