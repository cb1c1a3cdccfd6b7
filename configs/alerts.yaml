# Prometheus rules. Scrape all workers of one table under one job, named geosluice or geosluice-NAME.
groups:
  - name: geosluice
    rules:
      - alert: GeosluiceWorkerDown
        expr: up{job=~"geosluice.*"} == 0
        for: 30s
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer."}

      - alert: GeosluiceCannotReachServers
        expr: gs_table_up == 0 or gs_kafka_up == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "The table or Kafka is out of reach. /api/pipeline says why."}

      - alert: GeosluiceWaiting
        expr: max by (job, cause) (gs_wait_seconds) > 30
        labels: {severity: critical}
        annotations: {summary: "Workers wait for an outage ({{ $labels.cause }}), and lose nothing."}

      - alert: GeosluiceCannotWrite
        expr: max by (job, cause) (gs_table_unwritable) > 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "The table's folder cannot be written ({{ $labels.cause }})."}

      # A backfill that is spread over many hours reads for minutes between its commits.
      - alert: GeosluiceStalled
        expr: >
          max by (job) (gs_stalled_seconds > clamp_min(3 * gs_commit_interval_seconds - 30, 25))
          unless (sum by (job) (irate(gs_records_read_total[3m])) > 0
          and max by (job) (gs_stalled_seconds) < 900)
        labels: {severity: critical}
        annotations: {summary: "Records are waiting, and nothing is being committed."}

      - alert: GeosluiceUpkeepFailing
        expr: sum by (job) (increase(gs_upkeep_failures_total[15m])) > 2
        labels: {severity: warning}
        annotations: {summary: "Upkeep leaves work undone, as with a wrong clock. The log says why."}

      - alert: GeosluiceFallingBehind
        expr: >
          sum by (job) (max by (job, topic, partition) (gs_source_lag_records))
          > 600 * sum by (job) (rate(gs_records_read_total[10m]))
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The backlog is over ten minutes of reading. Add workers."}

      - alert: GeosluiceGap
        expr: max by (job, topic) (gs_source_gap) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.topic }} has lost records that were not yet read."}

      - alert: GeosluiceRejecting
        expr: >
          sum by (job) (rate(gs_rows_rejected_total[10m]))
          > 0.01 * sum by (job) (rate(gs_records_read_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of records are rejected. `geosluice rejects` says why."}

      - alert: GeosluiceUnbalanced
        expr: max by (job) (gs_plan_busiest_ratio) > 1.5
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "One partition has half as much load again as the mean."}

      - alert: GeosluiceCatalogJobFailing
        expr: max by (job, task) (gs_catalog_job_failing) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The catalog's {{ $labels.task }} fails. The server's log says why."}
