# Reads the changes that Debezium captures from a PostgreSQL table, in JSON with Kafka Connect's schemas.
# Each insert and each update becomes an event. Deletes and tombstones are counted, and remove nothing.
#
#   create table speed_tests (
#       id bigint primary key, tested_at timestamp, lon numeric(9, 6), lat numeric(8, 6), kbps integer)
#
# Beside this file it expects districts.fgb, with the fields code and name.
# `geosluice generate --reference FOLDER` writes such a file. It reads this environment variable:
#   KAFKA_BROKERS   such as kafka1:9092,kafka2:9092
#
#   geosluice run debezium.yaml

source:
  kafka:
    brokers: ${KAFKA_BROKERS}
    topics: [oss.public.speed_tests]
    # To take over from a sink of Kafka Connect, stop it and write: start: {group: connect-NAME}
  # For Connect's Avro converter, write "format: avro" and add "registry".
  format: json
  envelope: debezium

# These name the columns of the database's table.
fields:
  time: tested_at
  # PostgreSQL's "timestamp" has no zone.
  time_zone: Europe/Berlin
  longitude: lon
  latitude: lat

layers:
  district: {file: districts.fgb, id: code, name: name}

table:
  location: warehouse/speed_tests
