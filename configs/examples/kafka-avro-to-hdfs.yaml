# Streams Avro messages in Confluent's framing from Kafka into an Iceberg table on HDFS.
#
# Beside this file it expects regions.fgb and districts.fgb, with the fields code and name.
# `geosluice generate --reference FOLDER` writes such files. It reads these environment variables:
#   KAFKA_BROKERS   such as kafka1:9092,kafka2:9092
#   REGISTRY_URL    such as http://registry:8081, or https://KEY:SECRET@registry.example.com
#   HDFS_URL        the cluster as Spark knows it, such as hdfs://prod
#   WEBHDFS_URL     such as http://namenode:9870
#
#   geosluice validate kafka-avro-to-hdfs.yaml --connect
#   geosluice run kafka-avro-to-hdfs.yaml

source:
  kafka:
    brokers: ${KAFKA_BROKERS}
    topics: [events]
    # Only the first run uses this. Later runs continue from the offsets stored in the table.
    start: earliest
  format: avro
  # Each message names its schema, so producers can add fields, which become new columns.
  # For messages with no framing, write "schema: event.avsc" instead.
  registry: ${REGISTRY_URL}

fields: {time: ts, longitude: lon, latitude: lat}

layers:
  region: {file: regions.fgb, id: code, name: name}
  district: {file: districts.fgb, id: code, name: name}

# Adds the column h3, at resolution 9.
grids: ["h3:9"]

table:
  location: ${HDFS_URL}/warehouse/events
  # List both NameNodes of a high-availability pair, or leave this out and set HADOOP_CONF_DIR.
  webhdfs: ["${WEBHDFS_URL}"]
  # A longer interval than the default of 5s makes fewer files, and rows appear later.
  commit_interval: 30s

upkeep:
  # Events are dropped 90 days after their own time. By default they are kept for ever.
  retention: 90d
