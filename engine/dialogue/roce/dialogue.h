#pragma once

// The MRC dialogue includes this.
#include "engine/core/findings.h"
#include "engine/dialogue/roce/nic_link.h"
#include "harness/spec/roce.h"
#include "harness/wire/roce/roce_packet.h"
