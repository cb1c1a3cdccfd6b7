# Several workers share one Kafka topic and one table. Run this same config on each machine.
# Kafka's consumer group divides the work among them, so there is no coordinator to install.
#
# Beside this file it expects event.avsc, regions.fgb and districts.fgb.
# `geosluice generate --reference FOLDER` writes such files. It reads these environment variables:
#   KAFKA_BROKERS   such as kafka1:9092,kafka2:9092
#   HDFS_URL        such as hdfs://prod
#   WEBHDFS_URL     such as http://namenode:9870
#   METRICS_TOKEN   made with `openssl rand -hex 24`
#
#   geosluice run cluster-with-exchange.yaml --listen 0.0.0.0:8470
#   geosluice status cluster-with-exchange.yaml

source:
  kafka:
    brokers: ${KAFKA_BROKERS}
    # The topic needs at least as many partitions as there are workers.
    topics: [events]
    properties:
      # Compresses the exchange's messages, which trades the workers' CPU for network traffic.
      compression.type: lz4
  format: avro
  schema: event.avsc

fields: {time: ts, longitude: lon, latitude: lat, cell: cell}

layers:
  region: {file: regions.fgb, id: code}
  district: {file: districts.fgb, id: code}

balance:
  # Workers pass rows to each other through two Kafka topics that geosluice creates. Each worker
  # then writes only its own parts of the map, and a query for one place opens fewer files.
  exchange: true
  # The map is divided into this many ranges of equal load. Allow four or more for each worker.
  partitions: 32
  # The workers need the rights to create, delete, read and write topics with this prefix.
  topic_prefix: geosluice

table:
  location: ${HDFS_URL}/warehouse/events
  webhdfs: ["${WEBHDFS_URL}"]
  # The table takes one commit at a time, so more workers need a longer interval.
  commit_interval: 15s
  # A worker holds two batches of this size in memory.
  batch_size: 256MB

server:
  # Listening on any address other than loopback needs a token. Prometheus sends this one when it
  # scrapes /metrics. The right "read" also allows SQL over every row, so keep the token secret.
  tokens:
    prometheus: {token: "${METRICS_TOKEN}", rights: [read]}
