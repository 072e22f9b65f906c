# wireproof run vxlan.yaml --testbed model-fabric
id: site/vxlan
title: The VXLAN of 16 tenants survives a flap
streams:
  - from: host1
    to: host2
    rate: 10kpps
    flows: 16
    template:
      script: vxlan.py
      vary:
        - {field: VXLAN.vni, per: flow}
timeline:
  - {flap: uplink, for: 200ms, max-outage: 1s}
