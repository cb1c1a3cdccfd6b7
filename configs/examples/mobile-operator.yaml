# A mobile operator's whole job. It tags measurement reports with their region, district and radio
# cell, hashes the subscriber ids, and keeps a daily coverage map in squares of 50 metres.
#
# Beside this file it expects event.avsc, cells.csv, regions.fgb and districts.fgb.
# `geosluice generate --reference FOLDER` writes such files. It reads these environment variables:
#   KAFKA_BROKERS        such as kafka1:9092,kafka2:9092
#   HDFS_URL             such as hdfs://prod
#   WEBHDFS_URL          such as http://namenode:9870
#   GEOSLUICE_HASH_KEY   made once with `openssl rand -hex 32`, and the same on every worker
#
# Create the topics events and network-metadata, and then run:
#   geosluice run mobile-operator.yaml --listen 127.0.0.1:8470
#   geosluice query mobile-operator.yaml "select square, rsrp_p50 from coverage limit 10"

source:
  kafka:
    brokers: ${KAFKA_BROKERS}
    topics: [events]
  format: avro
  schema: event.avsc

fields:
  time: ts
  longitude: lon
  latitude: lat
  # For a composite id, list its parts here and in cells.key, as in [mcc, mnc, tac, eci].
  cell: cell
  # A reading outside its range becomes null, so that it cannot distort the averages.
  valid:
    rsrp: [-156, -31]

layers:
  region: {file: regions.fgb, id: code, name: name}
  district: {file: districts.fgb, id: code, name: name}

# An event with no position gets that of its cell's site, and an event with no cell gets the
# nearest cell that faces it.
cells:
  file: cells.csv
  key: [cell]
  max_distance: 15000  # metres

# New cells and changed boundaries arrive on this topic as GeoJSON, and apply without a restart.
metadata:
  topic: network-metadata

# The id is replaced as soon as a message is decoded, so the table holds only its hash.
privacy:
  hash: [subscriber]
  key: ${GEOSLUICE_HASH_KEY}

table:
  location: ${HDFS_URL}/warehouse/measurements
  webhdfs: ["${WEBHDFS_URL}"]

# The events are kept for a month. The rollups below outlive them.
upkeep:
  retention: 30d

rollups:
  # One row for each day and square.
  coverage:
    every: day
    time_zone: Europe/Dublin
    grid: square:50
    kpis:
      # Adds the mean of the linear power, the share of readings above -105 dBm, and percentiles.
      rsrp: {mean: power, above: -105, percentiles: [5, 50, 95]}
      sinr: {}
    retention: 400d
  # One row for each hour and radio cell.
  cell_hours:
    by: [cell_id]
    kpis: [rsrp, throughput]
    retention: 400d
