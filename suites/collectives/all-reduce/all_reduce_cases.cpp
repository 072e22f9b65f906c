#include "engine/peers/collectives/size_sweep.h"
#include "harness/spec/collectives.h"
#include "suites/collectives/collectives.h"

namespace wireproof {
namespace {

template <Algorithm algorithm>
void all_reduce_by(JobFixture& test) {
  sweep_sizes(test, Collective::all_reduce, algorithm);
}

}  // namespace

Recipes all_reduce_cases() {
  const std::vector of_sweep{collectives::right_results, collectives::finishes,
                             collectives::bus_bandwidth};
  return Suite<JobFixture>::of({
      {.id = "collectives/all-reduce/ring",
       .title = "Ring all-reduce at each size",
       .requirements = of_sweep,
       .script = all_reduce_by<Algorithm::ring>},
      {.id = "collectives/all-reduce/tree",
       .title = "Tree all-reduce at each size",
       .requirements = of_sweep,
       .script = all_reduce_by<Algorithm::tree>},
      {.id = "collectives/all-reduce/halving-doubling",
       .title = "Halving and doubling all-reduce at each size",
       .requirements = of_sweep,
       .script = all_reduce_by<Algorithm::halving_doubling>},
  });
}

}  // namespace wireproof
