#pragma once

#include <filesystem>

#include "harness/config/testbed.h"
#include "harness/results/diagnosis.h"

namespace wireproof {

/// Checks that this host can open the testbed's ports: drivers, IOMMU, permissions, huge pages and
/// NUMA. Without ports, it says what PCI ports would find. /sys and /dev are taken from `root`.
std::vector<Diagnosis> check_host(const Testbed& testbed, const std::filesystem::path& root = "/");

}  // namespace wireproof
