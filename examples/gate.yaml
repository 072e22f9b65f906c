# A gate for the fabric and convergence suites. docs/gate.md describes the keys.
evidence: hardware
requirements: [FAB-FWD-*, FAB-ORD-01, FAB-BW-*, FAB-LAT-01, FAB-FAIL-*, FAB-LINK-*]
cases: [fabric/forwarding, fabric/link-flaps, convergence/remote-failure]
tolerances:
  - {share: 10%}
  - {metric: outage, share: 20%, margin: 2ms}
waivers: []
