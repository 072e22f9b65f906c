#include <filesystem>

#include "harness/base/files.h"
#include "harness/base/test_support.h"
#include "harness/ports/capture_file.h"
#include "harness/ports/dpdk_arguments.h"
#include "harness/ports/pcapng.h"

namespace wireproof {
namespace {

using testing::Contains;

TEST(DpdkArguments, NeedHugePagesOnlyForPciPorts) {
  const PortConfig pci{.dpdk = "0000:3b:00.0,mprq_en=1"};
  const PortConfig veth{.dpdk = "net_af_packet0,iface=v0"};
  EXPECT_THAT(eal_arguments({veth}, {}, 0), AllOf(Contains("--no-huge"), Contains("--no-pci")));
  EXPECT_THAT(eal_arguments({pci, veth}, {}, 0),
              AllOf(Not(Contains("--no-huge")), Contains(pci.dpdk)));
}

TEST(DpdkArguments, GiveAfPacketRoomForTheMtuAndKeepWhatTheUserSet) {
  EXPECT_EQ(device_arguments({.dpdk = "net_af_packet0,iface=v0,framecnt=8"}),
            "net_af_packet0,iface=v0,framecnt=8,qpairs=1,framesz=4608,blocksz=36864");
}

TEST(Pcapng, IsReadBack) {
  Evidence evidence;
  evidence.add({"a", Time(5ns), Buffer(61, 1), 100, "why"});
  evidence.add({"b", Time(7ns), Buffer(60, 2), 60, ""});
  const auto path = testing::TempDir() + "evidence" + std::to_string(getpid()) + ".pcapng";
  write_file(path, encode_pcapng(evidence, 1000s));
  CaptureReader reader(path);
  std::filesystem::remove(path);
  const auto first = *reader.next();
  EXPECT_EQ(first.time, 1000s + 5ns);
  EXPECT_EQ(first.bytes.size(), 61);
  EXPECT_EQ(first.length, 100);
  EXPECT_EQ(reader.next()->bytes[0], 2);
  EXPECT_FALSE(reader.next());
}

}  // namespace
}  // namespace wireproof
