# For `promtool test rules`. The clock starts at 0.
rule_files: [../configs/alerts.yaml]

tests:
  - name: a busy pipeline and a quiet one are both healthy
    interval: 1m
    input_series:
      - {series: 'up{job="geosluice", instance="a"}', values: 1+0x60}
      - {series: 'gs_table_up{job="geosluice", instance="a"}', values: 1+0x60}
      - {series: 'gs_source_lag_records{job="geosluice", instance="a", topic="t", partition="0"}', values: 5000+0x60}
      - {series: 'gs_last_commit_timestamp_seconds{job="geosluice", instance="a"}', values: 0+60x60}
      - {series: 'gs_records_read_total{job="geosluice", instance="a"}', values: 0+60000x60}
      - {series: 'gs_rows_rejected_total{job="geosluice", instance="a"}', values: 0+60x60}
      - {series: 'gs_plan_busiest_ratio{job="geosluice", instance="a"}', values: 1.1+0x60}
      - {series: 'gs_source_lag_records{job="geosluice-quiet", topic="t", partition="0"}', values: 0+0x60}
      - {series: 'gs_last_commit_timestamp_seconds{job="geosluice-quiet"}', values: 0+0x60}
      - {series: 'gs_records_read_total{job="geosluice-quiet"}', values: 7+0x60}
      - {series: 'up{job="another"}', values: 0+0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 60m, exp_samples: []}

  - name: each fault has a job of its own
    interval: 1m
    input_series:
      - {series: 'up{job="geosluice-down"}', values: 0+0x60}
      - {series: 'gs_table_up{job="no-table"}', values: 0+0x60}
      - {series: 'gs_table_up{job="no-kafka"}', values: 1+0x60}
      - {series: 'gs_kafka_up{job="no-kafka"}', values: 0+0x60}
      - {series: 'gs_source_lag_records{job="stalled"}', values: 1+0x60}
      - {series: 'gs_last_commit_timestamp_seconds{job="stalled"}', values: 0+0x60}
      - {series: 'gs_source_lag_records{job="never-committed"}', values: 1+0x60}
      - {series: 'gs_source_lag_records{job="behind"}', values: 700000+0x60}
      - {series: 'gs_records_read_total{job="behind"}', values: 0+60000x60}
      - {series: 'gs_last_commit_timestamp_seconds{job="behind"}', values: 0+60x60}
      - {series: 'gs_source_gap{job="gap", topic="t"}', values: 1+0x60}
      - {series: 'gs_records_read_total{job="rejecting"}', values: 0+60000x60}
      - {series: 'gs_rows_rejected_total{job="rejecting"}', values: 0+700x60}
      - {series: 'gs_plan_busiest_ratio{job="unbalanced"}', values: 1.6+0x60}
      - {series: 'gs_catalog_job_failing{job="catalog", task="pull"}', values: 1+0x60}
    promql_expr_test:
      - expr: &firing count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="GeosluiceGap", job="gap"}', value: 1}
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="GeosluiceWorkerDown", job="geosluice-down"}', value: 1}
          - {labels: '{alertname="GeosluiceCannotReachServers", job="no-table"}', value: 1}
          - {labels: '{alertname="GeosluiceCannotReachServers", job="no-kafka"}', value: 1}
          - {labels: '{alertname="GeosluiceStalled", job="stalled"}', value: 1}
          - {labels: '{alertname="GeosluiceStalled", job="never-committed"}', value: 1}
          - {labels: '{alertname="GeosluiceFallingBehind", job="behind"}', value: 1}
          - {labels: '{alertname="GeosluiceGap", job="gap"}', value: 1}
          - {labels: '{alertname="GeosluiceRejecting", job="rejecting"}', value: 1}
          - {labels: '{alertname="GeosluiceUnbalanced", job="unbalanced"}', value: 1}
          - {labels: '{alertname="GeosluiceCatalogJobFailing", job="catalog"}', value: 1}
