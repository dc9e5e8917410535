# Example Prometheus rules. They tell installations apart by the label `namespace`,
# which the usual Kubernetes scrape configurations add.
groups:
  - name: xosync
    rules:
      - alert: XosyncMissing
        expr: absent(xosync_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus reaches no xosync.
      - alert: XosyncHasNoLeader
        expr: max by (namespace) (xosync_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica holds the Lease, so nothing is synced. See their logs.
      - alert: XosyncCoreUnreachable
        expr: xosync_core_up == 0 and xosync_leader == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: xosync cannot read the core, so edits wait. Its log says why.
      - alert: XosyncClusterUnreachable
        expr: xosync_cluster_up == 0 and xosync_leader == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: xosync cannot reach the Kubernetes API. Its log says why.
      - alert: XosyncClusterBarred
        expr: xosync_cluster_barred == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: xosync has reached another cluster than its own, or one that was emptied or restored, and changes nothing. `xosctl status` says what to do.
      - alert: XosyncMassDeleteHeld
        expr: xosync_held_deletions > 0
        labels: {severity: critical}
        annotations:
          summary: "xosync holds the deletion of {{ $value }} records, by default for ten minutes. `xosctl undelete --all` brings them back, and `xosctl confirm` lets them go."
      - alert: XosyncRecordsFailing
        expr: sum by (namespace, model) (xosync_records{state="failed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} {{ $labels.model }} records have failed. `xosctl status` says why."
      - alert: XosyncRecordsUnreadable
        expr: xosync_unreadable_records > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The core cannot send {{ $value }} rows. xosync's log has their ids.
      - alert: XosyncStrayObjects
        expr: xosync_stray_objects > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects belong to records that the core lacks, as after a restore. xosync keeps them, and logs their names."
      - alert: XosyncEditsSlow
        expr: histogram_quantile(0.9, sum by (namespace, le) (rate(xosync_edit_to_enacted_seconds_bucket[10m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A tenth of the edits take over a minute to reach the cluster.
      - alert: XosyncBacklog
        expr: xosync_queue_depth > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} records wait for a worker. See --workers and --kube-qps."
      - alert: XosyncDriftRecurs
        expr: increase(xosync_drift_repairs_total[30m]) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Something keeps changing xosync's objects. The DriftRepaired Events name them.
      - alert: XosyncPullLagging
        expr: xosync_pull_lag_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The records of pods are over five minutes behind the cluster.
      - alert: XosyncPodEventsStuck
        expr: min_over_time(xosync_pod_events_pending[15m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pod events are not reaching Kafka.

  - name: xoscore
    rules:
      - alert: XoscoreDatabaseDown
        expr: xoscore_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: xoscore cannot read its database.
      - alert: XoscoreClusterSilent
        expr: min by (namespace, cluster, id) (xoscore_cluster_silent) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The xosync of cluster {{ $labels.cluster }} is not heard, so its edits wait and the state of its records is unknown.
      - alert: XoscoreRecordsFailing
        expr: max by (namespace, model) (xoscore_failed_records) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} {{ $labels.model }} records have failed, over all clusters. `xosctl status` says why."
      - alert: XoscoreRolloutFailed
        expr: max by (namespace, fleet) (xoscore_fleet_phase{phase=~"Halted|RollingBack|RolledBack"}) == 1
        labels: {severity: warning}
        annotations:
          summary: The latest version of fleet {{ $labels.fleet }} was stopped. `xosctl fleet status {{ $labels.fleet }}` says why.
      - alert: XoscoreRollbackFailed
        expr: max by (namespace, fleet) (xoscore_fleet_phase{phase="RollbackFailed"}) == 1
        labels: {severity: critical}
        annotations:
          summary: Fleet {{ $labels.fleet }} could not return to its last good version. `xosctl fleet status {{ $labels.fleet }}` says where.
      - alert: XoscoreRolloutStalled
        expr: max by (namespace, fleet) (xoscore_fleet_phase{phase=~"Rolling|RollingBack|AwaitingApproval"}) == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: Fleet {{ $labels.fleet }} has been in mid-rollout for six hours. `xosctl fleet status {{ $labels.fleet }}` says what it waits for.
      - alert: XoscoreWebhookFailing
        expr: max by (namespace) (xoscore_webhook_failing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Notifications do not reach the webhook. xoscore's log says why.
      - alert: XoscoreCallsFailing
        expr: sum by (namespace) (rate(xoscore_calls_total{code=~"Internal|Unavailable|ResourceExhausted"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: xoscore keeps failing calls, as it does on a full disk. See its log.
      - alert: XoscoreFailedLogins
        expr: increase(xoscore_failed_logins_total[10m]) > 20
        labels: {severity: warning}
        annotations:
          summary: Many logins fail. xoscore's log has their addresses.
