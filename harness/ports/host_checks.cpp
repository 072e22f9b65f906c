#include "harness/ports/host_checks.h"

#include <fmt/format.h>
#include <net/if.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <utility>

#include "harness/ports/dpdk_arguments.h"

namespace wireproof {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t mebibyte = 1 << 20;
constexpr std::size_t memory_of_dpdk = 64 * mebibyte;

template <class Value>
Value value_in(const fs::path& file, Value otherwise) {
  Value value{};
  return std::ifstream(file) >> value ? value : otherwise;
}

/// Empty if there is no such link.
std::string link_name(const fs::path& link) {
  std::error_code absent;
  return fs::read_symlink(link, absent).filename();
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), {}};
}

std::size_t free_huge_bytes(const fs::path& pools) {
  std::size_t bytes = 0;
  for (const auto& pool : entries_of(pools)) {
    const auto kibibytes = std::atol(pool.filename().c_str() + std::size("hugepages"));
    bytes += value_in<std::size_t>(pool / "free_hugepages", 0) * kibibytes * 1024;
  }
  return bytes;
}

class HostChecks {
 public:
  HostChecks(const Testbed& testbed, fs::path root) : testbed_(testbed), root_(std::move(root)) {}

  std::vector<Diagnosis> run() {
    for (const auto& port : testbed_.ports) {
      if (is_pci(port.dpdk)) check_pci(port);
      if (const auto interface = kernel_interface_of(port.dpdk)) check_interface(port, *interface);
    }
    if (testbed_.ports.empty()) {
      severity_ = Verdict::warn;
      memory_[-1] = 2 * memory_of_dpdk;
      check(!entries_of(root_ / "sys/class/iommu").empty(), "IOMMU", "it is on",
            "it is off, and vfio-pci needs it", iommu_fix);
    }
    for (const auto& [node, bytes] : memory_) check_memory(node, bytes + memory_of_dpdk);
    return found_;
  }

 private:
  static constexpr const char* iommu_fix =
      "turn on VT-d or AMD-Vi in the firmware, and boot with intel_iommu=on iommu=pt";

  bool check(bool good, const std::string& subject, const std::string& if_good,
             const std::string& if_bad, const std::string& fix) {
    found_.push_back(good ? Diagnosis{Verdict::pass, subject, if_good}
                          : Diagnosis{severity_, subject, if_bad, fix});
    return good;
  }

  void check_interface(const PortConfig& port, const std::string& interface) {
    const auto subject = "port " + port.name;
    check(if_nametoindex(interface.c_str()) != 0, subject, interface + " exists",
          "this host has no interface " + interface, "correct 'iface'; ip link lists them");
    // This is the same for every port, and the kernel is slow to close such a socket.
    if (std::exchange(tried_packet_socket_, true)) return;
    const int raw = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    close(raw);
    check(raw >= 0, subject, "packet sockets are allowed", "this user may not open packet sockets",
          "run as root, or: setcap cap_net_raw,cap_net_admin,cap_ipc_lock+ep wireproof");
  }

  void check_pci(const PortConfig& port) {
    const auto subject = "port " + port.name;
    auto address = port.dpdk.substr(0, port.dpdk.find(','));
    std::ranges::transform(address, address.begin(),
                           [](unsigned char c) { return std::tolower(c); });
    if (std::ranges::count(address, ':') == 1) address.insert(0, "0000:");
    const auto device = root_ / "sys/bus/pci/devices" / address;
    if (!fs::exists(device)) {
      check(false, subject, "", "this host has no PCI device " + address,
            "correct 'dpdk'; lspci -D lists them");
      return;
    }
    const auto driver = link_name(device / "driver");
    const bool is_mlx5 = value_in<std::string>(device / "vendor", "") == "0x15b3";
    const bool is_uio = driver == "uio_pci_generic" || driver == "igb_uio";
    const bool bound =
        check(is_mlx5 ? driver == "mlx5_core" : driver == "vfio-pci" || is_uio, subject,
              fmt::format("{} is bound to {}", address, driver),
              fmt::format("{} is bound to {}", address, driver.empty() ? "no driver" : driver),
              fmt::format("modprobe {0} && dpdk-devbind.py --bind={0} {1}",
                          is_mlx5 ? "mlx5_core" : "vfio-pci", address));
    if (!is_mlx5 && !is_uio) check_iommu(subject, device, bound);
    if (bound && (is_mlx5 || is_uio)) {
      check(geteuid() == 0, subject, "running as root", driver + " needs root", "run with sudo");
    }
    const int node = value_in(device / "numa_node", -1);
    memory_[node] += memory_for(port);
    if (node >= 0) check_cpus(subject, node);
  }

  void check_iommu(const std::string& subject, const fs::path& device, bool bound) {
    const auto group = link_name(device / "iommu_group");
    if (!check(!group.empty(), subject, "it is in IOMMU group " + group, "it has no IOMMU",
               iommu_fix) ||
        !bound) {
      return;
    }
    for (const auto& other : entries_of(device / "iommu_group/devices")) {
      const auto driver = link_name(other / "driver");
      if (driver.empty() || driver == "vfio-pci" || driver == "pcieport" || driver == "pci-stub")
        continue;
      const auto address = other.filename().string();
      check(false, subject, "",
            fmt::format("{} shares its IOMMU group, and is bound to {}", address, driver),
            "dpdk-devbind.py --bind=vfio-pci " + address + ", or use another slot");
    }
    auto file = root_ / "dev/vfio" / ("noiommu-" + group);
    if (!fs::exists(file)) file.replace_filename(group);
    check(access(file.c_str(), R_OK | W_OK) == 0, subject, "this user may open " + file.string(),
          "this user may not open " + file.string(), "sudo chown $USER " + file.string());
  }

  void check_cpus(const std::string& subject, int node) {
    const auto folder = root_ / fmt::format("sys/devices/system/node/node{}", node);
    const auto& named = testbed_.tester.cpus.cpus;
    auto remote = named.empty() ? allowed_cpus() : named;
    std::erase_if(remote,
                  [&](unsigned cpu) { return fs::exists(folder / fmt::format("cpu{}", cpu)); });
    if (remote.empty()) {
      found_.push_back(
          {Verdict::pass, subject, fmt::format("it and the CPUs are on NUMA node {}", node)});
      return;
    }
    found_.push_back(
        {Verdict::warn, subject,
         fmt::format("it is on NUMA node {}, and packet threads may run on CPU {}", node,
                     remote.front()),
         "set tester.cpus to some of " + value_in<std::string>(folder / "cpulist", "that node's")});
  }

  void check_memory(int node, std::size_t needed) {
    const auto pools = node < 0 ? std::string("sys/kernel/mm/hugepages")
                                : fmt::format("sys/devices/system/node/node{}/hugepages", node);
    const auto free = free_huge_bytes(root_ / pools);
    const auto text =
        fmt::format("{} MiB are free{}, and PCI ports need {}", free / mebibyte,
                    node < 0 ? "" : fmt::format(" on NUMA node {}", node), needed / mebibyte);
    check(free >= needed, "huge pages", text, text,
          fmt::format("echo {} | sudo tee /{}/hugepages-2048kB/nr_hugepages",
                      std::max<std::size_t>(512, needed / mebibyte), pools));
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    check(geteuid() == 0 || limit.rlim_cur >= needed, "locked memory", "enough may be locked",
          fmt::format("this user may lock {} MiB", limit.rlim_cur / mebibyte),
          "set memlock to unlimited in /etc/security/limits.conf, or LimitMEMLOCK for a service");
  }

  const Testbed& testbed_;
  fs::path root_;
  bool tried_packet_socket_ = false;
  Verdict severity_ = Verdict::error;
  std::map<int, std::size_t> memory_;  ///< needed on each NUMA node; -1 for any
  std::vector<Diagnosis> found_;
};

}  // namespace

std::vector<Diagnosis> check_host(const Testbed& testbed, const fs::path& root) {
  return HostChecks(testbed, root).run();
}

}  // namespace wireproof
