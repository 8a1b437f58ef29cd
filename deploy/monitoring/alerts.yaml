# Prometheus alert rules for sdm. Name this file under `rule_files`, and the scrape job `sdm`.
groups:
  - name: sdm
    rules:
      - alert: SdmDown
        expr: up{job="sdm"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gives no metrics"
          description: The server is down or out of reach, or the scrape's token is wrong.

      - alert: SdmNotReady
        expr: sdm_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} runs, but is not ready for calls"
          description: It cannot use etcd, or is still copying its replicas. Its log has the cause.

      - alert: SdmMemoryNotServing
        expr: sdm_memory_serving == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.memory }} on {{ $labels.instance }} is read-only or set aside"
          description: "`sdm list` gives the cause."

      - alert: SdmSnapshotsFailing
        expr: sdm_memory_health{health="snapshots-failing"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.memory }} on {{ $labels.instance }} cannot take snapshots"
          description: Nothing is lost, but its log and its time to restart grow. Check the disk.

      - alert: SdmMemoryRecallsPoorly
        expr: sdm_memory_health{health=~"overloaded|losing-writes"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.memory }} on {{ $labels.instance }} is {{ $labels.health }}"
          description: "`sdm stats` gives advice."

      - alert: SdmBudgetNearlyFull
        expr: sdm_reserved_bytes / sdm_budget_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has reserved {{ $value | humanizePercentage }} of its budget"
          description: Creates and growth will soon be refused. Delete a memory or raise --memory-budget.

      - alert: SdmCallsRefused
        expr: >
          sum without (method, code) (rate(sdm_calls_total{code=~"RESOURCE_EXHAUSTED|UNAVAILABLE"}[5m]))
          / sum without (method, code) (rate(sdm_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses {{ $value | humanizePercentage }} of its calls"
          description: It is too busy, its budget or disk is full, or a cluster's shard or etcd is away.

      - alert: SdmInternalErrors
        expr: sum without (method, code) (rate(sdm_calls_total{code="INTERNAL"}[5m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Calls to {{ $labels.instance }} end with internal errors"
          description: The usual cause is a failing disk. The server's log has more.

      - alert: SdmCallsSlow
        # Calls that move a whole memory take as long as it is large.
        expr: >
          histogram_quantile(0.99, sum without (method) (rate(
            sdm_call_duration_seconds_bucket{method=~"(Read|Write|Learn|Predict).*"}[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One read or write in 100 takes over 5 s on {{ $labels.instance }}"
          description: "`sdm top` shows which memories are busy."
