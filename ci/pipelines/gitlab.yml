# Copy to .gitlab-ci.yml, and qualify.sh to lab/. It needs a shell runner on the tester's host.
variables:
  TESTBED: lab/testbed.yaml
  GATE: lab/gate.yaml
  BASELINE: lab/baseline
  SUITES: fabric convergence
  DEVICE: spine1
  IMAGE: {value: "", description: The image's path or URL}
  VERSION: {value: "", description: What the device reports when it runs that image}

qualify:
  tags: [wireproof]
  rules:
    - if: $IMAGE && $VERSION
  resource_group: wireproof-lab
  interruptible: false
  timeout: 6h
  script:
    - sh lab/qualify.sh
  after_script:
    - wireproof restore --testbed "$TESTBED"
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/junit.xml
