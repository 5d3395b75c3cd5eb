# Rehearses on the running mirror without disturbing it:
#   twinlog drill conf/drill-live.yaml
name: Live readiness
mode: live
mirror: standby.properties

# What a failover at this moment may cost. A missed objective fails the drill.
objectives:
  seconds_lost: 10s
  records_read_again: 10000
  time_to_recover: 30s

# How much is compared, and how hard that may load the sites, in bytes a second.
verify_window: 10m
max_rate: 5M
