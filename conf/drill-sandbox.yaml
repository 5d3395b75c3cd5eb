# Loses a site under load, fails over by force, and comes home. It runs on loopback, and needs no cluster:
#   twinlog drill conf/drill-sandbox.yaml --html report.html
name: Loss of the live site
mode: sandbox
mirror: standby.properties

load:
  topics: [orders, payments]
  groups: [billing]
  rate: 500

objectives:
  records_lost: 5000
  seconds_lost: 10s
  records_read_again: 10000
  time_to_recover: 60s

steps:
  - run: 6s
  - cut_link          # Records now pile up on the live site alone.
  - run: 1s
  - kill_site: live
  - failover: forced
  - run: 2s
  - start_site: live
  - heal_link
  - reverse
  - run: 3s
  - failback          # This rescues the records that never left.
  - run: 1s
