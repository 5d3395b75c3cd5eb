# Alert rules for Prometheus. Name this file under rule_files, and scrape every worker and broker in a job whose
# name begins with "twinlog".
groups:
  - name: twinlog
    rules:
      - alert: TwinlogDown
        expr: up{job=~"twinlog.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not respond"}
      - alert: TwinlogTargetSilent
        expr: twinlog_flow_target_silence_seconds > 60
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.source }}->{{ $labels.target }} has not reached its target for a minute"}
      # It also fires if no worker is the leader, so that nobody gives a verdict.
      - alert: TwinlogNotReady
        expr: >
          count by (source, target) (twinlog_flow_running)
          unless max by (source, target) (twinlog_flow_verdict{verdict="ready"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.source }}->{{ $labels.target }} is not ready to fail over; `twinlog status` gives the risks and their cures"}
      - alert: TwinlogStrayClients
        expr: max by (source, target, kind) (twinlog_flow_risks{kind=~"stray_writes|stray_consumers"}) > 0
        labels: {severity: critical}
        annotations: {summary: "Applications use the inactive site of {{ $labels.source }}->{{ $labels.target }}; `twinlog status` names their topics and groups"}
      - alert: TwinlogLagUnknown
        expr: count by (source, target) (twinlog_link_lag_known == 0)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.source }} does not respond for {{ $value }} links to {{ $labels.target }}"}
      # A link is stalled when it has had lag and made no progress for 30 s, or at once for a known cause.
      - alert: TwinlogLinkStalled
        expr: max by (source, target, topic, partition) (twinlog_link_state{state="stalled"})
        for: 15s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.topic }}-{{ $labels.partition }} is stalled; `twinlog status` says why"}
      - alert: TwinlogLinkPaused
        expr: count by (source, target, topic) (twinlog_link_state{state="paused"})
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.topic }} has been paused for an hour"}
      - alert: TwinlogLagHigh
        expr: max by (source, target, topic) (twinlog_link_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The copy of {{ $labels.topic }} is {{ $value | humanizeDuration }} behind"}
      # These counts are stored with a link, and follow it from worker to worker. A loss usually happens while no
      # worker runs, so the count is compared with the last one seen, however long ago in the past week.
      - alert: TwinlogRecordsLost
        expr: >
          max by (source, target, topic, partition) (twinlog_link_lost_records_total) > 0
          unless max by (source, target, topic, partition) (twinlog_link_lost_records_total)
            <= max by (source, target, topic, partition) (last_over_time(twinlog_link_lost_records_total[7d] offset 1h))
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.source }} deleted records of {{ $labels.topic }} before they were copied"}
      - alert: TwinlogRecordsSkipped
        expr: >
          max by (source, target, topic, partition) (twinlog_link_skipped_records_total) > 0
          unless max by (source, target, topic, partition) (twinlog_link_skipped_records_total)
            <= max by (source, target, topic, partition) (last_over_time(twinlog_link_skipped_records_total[7d] offset 1h))
        labels: {severity: warning}
        annotations: {summary: "Records of {{ $labels.topic }} were skipped"}
      - alert: TwinlogForeignWrites
        expr: >
          max by (source, target, topic, partition) (twinlog_link_foreign_records_total) > 0
          unless max by (source, target, topic, partition) (twinlog_link_foreign_records_total)
            <= max by (source, target, topic, partition) (last_over_time(twinlog_link_foreign_records_total[7d] offset 1h))
        labels: {severity: critical}
        annotations: {summary: "Something other than the mirror writes to the copy of {{ $labels.topic }} on {{ $labels.target }}"}
      - alert: TwinlogCheckpointsOld
        expr: twinlog_flow_checkpoint_age_seconds > 300
        labels: {severity: warning}
        annotations: {summary: "Consumers' positions have not reached {{ $labels.target }} for five minutes"}
      - alert: TwinlogDrillFailed
        expr: min by (source, target) (twinlog_flow_drill_passed) == 0
        labels: {severity: warning}
        annotations: {summary: "The last drill of {{ $labels.source }}->{{ $labels.target }} failed"}
      - alert: TwinlogPartitionsFailing
        expr: twinlog_broker_offline_partitions + twinlog_broker_unwritable_partitions > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot write to {{ $value }} partitions"}
      - alert: TwinlogDiskFilling
        expr: twinlog_broker_disk_free_bytes / twinlog_broker_disk_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The disk of {{ $labels.path }} on {{ $labels.instance }} is over 90% full"}
      - alert: TwinlogPartitionsUnavailable
        expr: twinlog_cluster_leaderless_partitions + twinlog_broker_under_min_isr_partitions > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} partitions lack a leader or replicas in sync, and take no writes"}
      - alert: TwinlogNoQuorum
        expr: twinlog_cluster_metadata_reachable == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} reaches no majority of the controllers, so no leader can be replaced"}
      - alert: TwinlogReplicasMissing
        expr: twinlog_broker_under_replicated_partitions + twinlog_cluster_thin_internal_topics > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has fewer copies than it should: see its log"}
