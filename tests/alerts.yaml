# For `promtool test rules`. The clock starts at 0.
rule_files: [../configs/alerts.yaml]
evaluation_interval: 15s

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
      - {series: 'gs_stalled_seconds{job="reads-only"}', values: 0+60x60}
      - {series: 'gs_commit_interval_seconds{job="reads-only"}', values: 5+0x60}
      - {series: 'gs_records_read_total{job="reads-only"}', values: 0+60x60}
      - {series: 'gs_upkeep_failures_total{job="upkeep"}', values: 0+1x60}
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
        eval_time: 0m
        exp_samples:
          - {labels: '{alertname="GeosluiceGap", job="gap"}', value: 1}
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="GeosluiceWorkerDown", job="geosluice-down"}', value: 1}
          - {labels: '{alertname="GeosluiceCannotReachServers", job="no-table"}', value: 1}
          - {labels: '{alertname="GeosluiceCannotReachServers", job="no-kafka"}', value: 1}
          - {labels: '{alertname="GeosluiceStalled", job="reads-only"}', value: 1}
          - {labels: '{alertname="GeosluiceUpkeepFailing", job="upkeep"}', value: 1}
          - {labels: '{alertname="GeosluiceFallingBehind", job="behind"}', value: 1}
          - {labels: '{alertname="GeosluiceGap", job="gap"}', value: 1}
          - {labels: '{alertname="GeosluiceRejecting", job="rejecting"}', value: 1}
          - {labels: '{alertname="GeosluiceUnbalanced", job="unbalanced"}', value: 1}
          - {labels: '{alertname="GeosluiceCatalogJobFailing", job="catalog"}', value: 1}

  # Each fault begins just after the scrape at 0, which is the worst moment.
  - name: an outage is told within a minute, or three commit intervals, and a short one is not
    interval: 15s
    input_series:
      - {series: 'gs_wait_seconds{job="waits", cause="safe_mode"}', values: 0 14+15x20}
      - {series: 'gs_table_unwritable{job="full", cause="no_space"}', values: 0 1+0x20}
      - {series: 'gs_table_up{job="vanished"}', values: 1 0+0x20}
      - {series: 'gs_stalled_seconds{job="stalled"}', values: 0 0+15x20}
      - {series: 'gs_commit_interval_seconds{job="stalled"}', values: 5+0x21}
      - {series: 'gs_records_read_total{job="stalled"}', values: 9+0x21}
      - {series: 'gs_stalled_seconds{job="slow-commits"}', values: 0 0+15x20}
      - {series: 'gs_commit_interval_seconds{job="slow-commits"}', values: 60+0x21}
      - {series: 'gs_wait_seconds{job="failover", cause="storage"}', values: 0 14 29 0+0x18}
      - {series: 'gs_stalled_seconds{job="backfill"}', values: 0 0+15x20}
      - {series: 'gs_commit_interval_seconds{job="backfill"}', values: 5+0x21}
      - {series: 'gs_records_read_total{job="backfill"}', values: 0+9000x21}
    promql_expr_test:
      - {expr: *firing, eval_time: 30s, exp_samples: []}
      - expr: *firing
        eval_time: 60s
        exp_samples:
          - &waits {labels: '{alertname="GeosluiceWaiting", job="waits"}', value: 1}
          - &full {labels: '{alertname="GeosluiceCannotWrite", job="full"}', value: 1}
          - &gone {labels: '{alertname="GeosluiceCannotReachServers", job="vanished"}', value: 1}
          - &stalled {labels: '{alertname="GeosluiceStalled", job="stalled"}', value: 1}
      - expr: *firing
        eval_time: 180s
        exp_samples:
          - *waits
          - *full
          - *gone
          - *stalled
          - {labels: '{alertname="GeosluiceStalled", job="slow-commits"}', value: 1}
