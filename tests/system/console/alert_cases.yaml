# For `promtool test rules`: when each alert is quiet, and when it fires.
rule_files: [../../../conf/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="twinlog"}', values: '1x4 0x9'}
      - {series: 'up{job="other"}', values: '0x14'}
    promql_expr_test:
      - {eval_time: 4m, expr: 'count(ALERTS{alertname="TwinlogDown", alertstate="firing"})', exp_samples: []}
      - {eval_time: 5m, expr: 'count(ALERTS{alertname="TwinlogDown", alertstate="firing"})', exp_samples: []}
      - {eval_time: 7m, expr: 'count(ALERTS{alertname="TwinlogDown", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_flow_target_silence_seconds{source="A", target="B"}', values: '0 1 61 121 0'}
    promql_expr_test:
      - {eval_time: 1m, expr: 'count(ALERTS{alertname="TwinlogTargetSilent", alertstate="firing"})', exp_samples: []}
      - {eval_time: 4m, expr: 'count(ALERTS{alertname="TwinlogTargetSilent", alertstate="firing"})', exp_samples: []}
      - {eval_time: 2m, expr: 'count(ALERTS{alertname="TwinlogTargetSilent", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_link_lag_known{source="A", target="B", topic="t", partition="0"}', values: '1 0 1 0x5'}
    promql_expr_test:
      - {eval_time: 1m, expr: 'count(ALERTS{alertname="TwinlogLagUnknown", alertstate="firing"})', exp_samples: []}
      - {eval_time: 2m, expr: 'count(ALERTS{alertname="TwinlogLagUnknown", alertstate="firing"})', exp_samples: []}
      - {eval_time: 5m, expr: 'count(ALERTS{alertname="TwinlogLagUnknown", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_link_state{source="A", target="B", topic="t", partition="0", state="copying"}', values: '1 1 stale'}
      - {series: 'twinlog_link_state{source="A", target="B", topic="t", partition="0", state="stalled"}', values: '_ _ 1 1 1 stale'}
    promql_expr_test:
      - {eval_time: 1m, expr: 'count(ALERTS{alertname="TwinlogLinkStalled", alertstate="firing"})', exp_samples: []}
      - {eval_time: 5m, expr: 'count(ALERTS{alertname="TwinlogLinkStalled", alertstate="firing"})', exp_samples: []}
      - {eval_time: 3m, expr: 'count(ALERTS{alertname="TwinlogLinkStalled", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_link_state{source="A", target="B", topic="t", partition="0", state="paused"}', values: '1x70'}
    promql_expr_test:
      - {eval_time: 59m, expr: 'count(ALERTS{alertname="TwinlogLinkPaused", alertstate="firing"})', exp_samples: []}
      - {eval_time: 61m, expr: 'count(ALERTS{alertname="TwinlogLinkPaused", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_link_lag_seconds{source="A", target="B", topic="t", partition="0"}', values: '0 90 0 61+60x9'}
    promql_expr_test:
      - {eval_time: 2m, expr: 'count(ALERTS{alertname="TwinlogLagHigh", alertstate="firing"})', exp_samples: []}
      - {eval_time: 7m, expr: 'count(ALERTS{alertname="TwinlogLagHigh", alertstate="firing"})', exp_samples: []}
      - {eval_time: 8m, expr: 'count(ALERTS{alertname="TwinlogLagHigh", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_link_lost_records_total{source="A", target="B", topic="t", partition="0", instance="one"}', values: '0x9 stale _x120 150x99 stale'}
      - {series: 'twinlog_link_lost_records_total{source="A", target="B", topic="t", partition="0", instance="two"}', values: '_x231 150x60'}
    promql_expr_test:
      - {eval_time: 5m, expr: 'count(ALERTS{alertname="TwinlogRecordsLost", alertstate="firing"})', exp_samples: []}
      - {eval_time: 200m, expr: 'count(ALERTS{alertname="TwinlogRecordsLost", alertstate="firing"})', exp_samples: []}
      - {eval_time: 240m, expr: 'count(ALERTS{alertname="TwinlogRecordsLost", alertstate="firing"})', exp_samples: []}
      - {eval_time: 135m, expr: 'count(ALERTS{alertname="TwinlogRecordsLost", alertstate="firing"})', exp_samples: [{value: 1}]}
      - {eval_time: 185m, expr: 'count(ALERTS{alertname="TwinlogRecordsLost", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_link_skipped_records_total{source="A", target="B", topic="t", partition="0"}', values: '0x69 1x99'}
    promql_expr_test:
      - {eval_time: 69m, expr: 'count(ALERTS{alertname="TwinlogRecordsSkipped", alertstate="firing"})', exp_samples: []}
      - {eval_time: 135m, expr: 'count(ALERTS{alertname="TwinlogRecordsSkipped", alertstate="firing"})', exp_samples: []}
      - {eval_time: 71m, expr: 'count(ALERTS{alertname="TwinlogRecordsSkipped", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_flow_checkpoint_age_seconds{source="A", target="B"}', values: '2+60x9'}
    promql_expr_test:
      - {eval_time: 4m, expr: 'count(ALERTS{alertname="TwinlogCheckpointsOld", alertstate="firing"})', exp_samples: []}
      - {eval_time: 5m, expr: 'count(ALERTS{alertname="TwinlogCheckpointsOld", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_flow_drill_passed{source="A", target="B", instance="one"}', values: '1 0'}
      - {series: 'twinlog_flow_drill_passed{source="A", target="B", instance="two"}', values: '1 0'}
    promql_expr_test:
      - {eval_time: 0m, expr: 'count(ALERTS{alertname="TwinlogDrillFailed", alertstate="firing"})', exp_samples: []}
      - {eval_time: 1m, expr: 'count(ALERTS{alertname="TwinlogDrillFailed", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_broker_offline_partitions{site="A"}', values: '0x5'}
      - {series: 'twinlog_broker_unwritable_partitions{site="A"}', values: '0 0 3x3'}
    promql_expr_test:
      - {eval_time: 1m, expr: 'count(ALERTS{alertname="TwinlogPartitionsFailing", alertstate="firing"})', exp_samples: []}
      - {eval_time: 3m, expr: 'count(ALERTS{alertname="TwinlogPartitionsFailing", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_broker_disk_free_bytes{path="d"}', values: '20-1x19'}
      - {series: 'twinlog_broker_disk_size_bytes{path="d"}', values: '100x19'}
    promql_expr_test:
      - {eval_time: 15m, expr: 'count(ALERTS{alertname="TwinlogDiskFilling", alertstate="firing"})', exp_samples: []}
      - {eval_time: 16m, expr: 'count(ALERTS{alertname="TwinlogDiskFilling", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_cluster_leaderless_partitions{site="A"}', values: '0 0 3x3'}
      - {series: 'twinlog_broker_under_min_isr_partitions{site="A"}', values: '0x5'}
    promql_expr_test:
      - {eval_time: 2m, expr: 'count(ALERTS{alertname="TwinlogPartitionsUnavailable", alertstate="firing"})', exp_samples: []}
      - {eval_time: 3m, expr: 'count(ALERTS{alertname="TwinlogPartitionsUnavailable", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_broker_under_replicated_partitions{site="A"}', values: '0x19'}
      - {series: 'twinlog_cluster_thin_internal_topics{site="A"}', values: '1x19'}
    promql_expr_test:
      - {eval_time: 14m, expr: 'count(ALERTS{alertname="TwinlogReplicasMissing", alertstate="firing"})', exp_samples: []}
      - {eval_time: 15m, expr: 'count(ALERTS{alertname="TwinlogReplicasMissing", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_cluster_metadata_reachable{site="A"}', values: '1 1 0x3'}
    promql_expr_test:
      - {eval_time: 2m, expr: 'count(ALERTS{alertname="TwinlogNoQuorum", alertstate="firing"})', exp_samples: []}
      - {eval_time: 3m, expr: 'count(ALERTS{alertname="TwinlogNoQuorum", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_flow_running{source="A", target="B", instance="one"}', values: '1x30'}
      - {series: 'twinlog_flow_running{source="A", target="B", instance="two"}', values: '1x30'}
      - {series: 'twinlog_flow_verdict{source="A", target="B", verdict="ready", instance="one"}', values: '1 0 0 1 0x7 1 1 stale'}
      - {series: 'twinlog_flow_verdict{source="A", target="B", verdict="at_risk", instance="one"}', values: '0 1 1 0 1 1 1 0x6 stale'}
      - {series: 'twinlog_flow_verdict{source="A", target="B", verdict="unknown", instance="one"}', values: '0x6 1x4 0 0 stale'}
    promql_expr_test:
      - {eval_time: 2m, expr: 'count(ALERTS{alertname="TwinlogNotReady", alertstate="firing"})', exp_samples: []}
      - {eval_time: 8m, expr: 'count(ALERTS{alertname="TwinlogNotReady", alertstate="firing"})', exp_samples: []}
      - {eval_time: 9m, expr: 'count(ALERTS{alertname="TwinlogNotReady", alertstate="firing"})', exp_samples: [{value: 1}]}
      - {eval_time: 13m, expr: 'count(ALERTS{alertname="TwinlogNotReady", alertstate="firing"})', exp_samples: []}
      - {eval_time: 18m, expr: 'count(ALERTS{alertname="TwinlogNotReady", alertstate="firing"})', exp_samples: []}
      - {eval_time: 19m, expr: 'count(ALERTS{alertname="TwinlogNotReady", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_link_foreign_records_total{source="A", target="B", topic="t", partition="0"}', values: '0x69 3x99 4x9'}
    promql_expr_test:
      - {eval_time: 69m, expr: 'count(ALERTS{alertname="TwinlogForeignWrites", alertstate="firing"})', exp_samples: []}
      - {eval_time: 71m, expr: 'count(ALERTS{alertname="TwinlogForeignWrites", alertstate="firing"})', exp_samples: [{value: 1}]}
      - {eval_time: 135m, expr: 'count(ALERTS{alertname="TwinlogForeignWrites", alertstate="firing"})', exp_samples: []}
      - {eval_time: 171m, expr: 'count(ALERTS{alertname="TwinlogForeignWrites", alertstate="firing"})', exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'twinlog_flow_risks{source="A", target="B", kind="no_second_copy"}', values: '1x5'}
      - {series: 'twinlog_flow_risks{source="A", target="B", kind="stray_writes"}', values: '_ _ 1 1 stale'}
      - {series: 'twinlog_flow_risks{source="A", target="B", kind="stray_consumers"}', values: '_ _ _ 1 stale'}
    promql_expr_test:
      - {eval_time: 1m, expr: 'count(ALERTS{alertname="TwinlogStrayClients", alertstate="firing"})', exp_samples: []}
      - {eval_time: 3m, expr: 'count(ALERTS{alertname="TwinlogStrayClients", alertstate="firing"})', exp_samples: [{value: 2}]}
