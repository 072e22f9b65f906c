#include "harness/ports/host_checks.h"

#include <fstream>

#include "harness/base/test_support.h"

namespace wireproof {
namespace {

namespace fs = std::filesystem;

/// A host with a port on NUMA node 1, on which all is in order.
class OnAHost : public testing::Test {
 protected:
  void SetUp() override {
    auto pattern = testing::TempDir() + "hostXXXXXX";
    root = mkdtemp(pattern.data());
    device = root / "sys/bus/pci/devices/0000:3b:00.0";
    put(device / "numa_node", "1");
    put(root / "dev/vfio/7", "");
    put(root / "sys/devices/system/node/node1/cpu9/online", "1");
    put(root / "sys/devices/system/node/node1/cpulist", "8-15");
    put(root / pool, "512");
    fs::create_directories(root / "groups/7/devices");
    fs::create_symlink(root / "groups/7", device / "iommu_group");
    fs::create_symlink("drivers/vfio-pci", device / "driver");
    testbed.ports.push_back({{"host1"}, "3B:00.0"});
    testbed.tester.cpus.cpus = {9};
  }
  void TearDown() override { fs::remove_all(root); }

  static void put(const fs::path& file, const char* text) {
    fs::create_directories(file.parent_path());
    std::ofstream(file) << text;
  }

  /// But for the limit on locked memory, which is that of the test's own process.
  std::vector<std::string> fixes() const {
    std::vector<std::string> all;
    for (const auto& found : check_host(testbed, root)) {
      if (!found.fix.empty() && found.subject != "locked memory") all.push_back(found.fix);
    }
    return all;
  }

  static constexpr auto pool =
      "sys/devices/system/node/node1/hugepages/hugepages-2048kB/free_hugepages";
  fs::path root;
  fs::path device;
  Testbed testbed;
};

TEST_F(OnAHost, NothingNeedsFixing) { EXPECT_THAT(fixes(), IsEmpty()); }

TEST_F(OnAHost, HugePagesCountOnThePortsNodeAlone) {
  put(root / pool, "0");
  put(root / "sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages", "512");
  EXPECT_THAT(fixes(), ElementsAre(HasSubstr("node1/hugepages")));
}

TEST_F(OnAHost, APortOnItsKernelDriverWithoutAnIommuNeedsBoth) {
  fs::remove(device / "driver");
  fs::remove(device / "iommu_group");
  fs::create_symlink("drivers/ice", device / "driver");
  EXPECT_THAT(fixes(),
              ElementsAre(HasSubstr("--bind=vfio-pci 0000:3b:00.0"), HasSubstr("intel_iommu=on")));
}

TEST_F(OnAHost, AMellanoxPortBelongsWithItsKernelDriver) {
  put(device / "vendor", "0x15b3");
  EXPECT_THAT(fixes(), ElementsAre(HasSubstr("--bind=mlx5_core")));
}

TEST_F(OnAHost, AGroupMateOnAnotherDriverIsNamed) {
  const auto mate = root / "groups/7/devices/0000:3b:00.1";
  fs::create_directory(mate);
  fs::create_symlink("drivers/ice", mate / "driver");
  EXPECT_THAT(fixes(), ElementsAre(HasSubstr("0000:3b:00.1")));
}

TEST_F(OnAHost, CpusOfAnotherNodeAndAClosedVfioFileAreFound) {
  testbed.tester.cpus.cpus = {2};
  fs::remove(root / "dev/vfio/7");
  EXPECT_THAT(fixes(), ElementsAre(HasSubstr("chown"), HasSubstr("8-15")));
}

}  // namespace
}  // namespace wireproof
