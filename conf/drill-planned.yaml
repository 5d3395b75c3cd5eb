# A planned failover and failback between two active sites, after some everyday faults. Nothing may be lost:
#   twinlog drill conf/drill-planned.yaml
name: Planned failover
mode: sandbox
mirror: two-way-embedded.properties
from: east
to: west
workers: 2

objectives:
  records_lost: 0
  records_read_again: 0
  time_to_recover: 60s

steps:
  - delay_link: 20ms
  - run: 2s
  - kill_worker: 1
  - run: 1s
  - start_worker: 1
  - kill_broker: west
  - run: 1s
  - start_broker: west
  - run: 2s
  - failover
  - run: 2s
  - failback
  - run: 1s
