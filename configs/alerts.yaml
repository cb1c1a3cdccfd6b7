# Prometheus rules. Scrape all workers of one table under one job, named geosluice or geosluice-NAME.
groups:
  - name: geosluice
    rules:
      - alert: GeosluiceWorkerDown
        expr: up{job=~"geosluice.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer."}

      - alert: GeosluiceCannotReachServers
        expr: gs_table_up == 0 or gs_kafka_up == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The table or Kafka is out of reach. The workers wait and lose nothing."}

      - alert: GeosluiceStalled
        expr: >
          max by (job) (gs_source_lag_records) > 0
          unless time() - max by (job) (gs_last_commit_timestamp_seconds) < 900
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Records are waiting, and nothing is being committed."}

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
