# A secured Hadoop cluster. One Kerberos login serves Kafka, HDFS and the Hive Metastore, and Spark
# finds the table by its name, geo.events. The database geo must exist.
#
# Beside this file it expects event.avsc and districts.fgb. It reads these environment variables:
#   KEYTAB               the path of the service's keytab
#   CA_FILE              the path of your certificate authorities, as PEM
#   KAFKA_SASL_BROKERS   such as kafka1.example.net:9093
#   HDFS_URL             such as hdfs://prod
#   WEBHDFS_URL          such as https://nn1.example.net:9871
#   METASTORE_URI        such as thrift://hive.example.net:9083
#
#   geosluice validate kerberos-hive-metastore.yaml --connect
#   geosluice run kerberos-hive-metastore.yaml

security:
  # geosluice logs in as the first principal of the keytab, and renews the ticket itself.
  keytab: ${KEYTAB}
  # These authorities replace the machine's own, for every server.
  ca_file: ${CA_FILE}

source:
  kafka:
    brokers: ${KAFKA_SASL_BROKERS}
    topics: [events]
    properties:
      security.protocol: SASL_SSL
      sasl.mechanism: GSSAPI
  format: avro
  schema: event.avsc

fields: {time: ts, longitude: lon, latitude: lat}

layers:
  district: {file: districts.fgb, id: code, name: name}

table:
  # This must be where the Metastore has the table.
  location: ${HDFS_URL}/warehouse/geo.db/events
  # Name the host as its HTTP principal does, or leave this out and set HADOOP_CONF_DIR.
  webhdfs: ["${WEBHDFS_URL}"]
  name: geo.events
  metastore:
    uri: ${METASTORE_URI}
    # The Metastore's own principal, in your realm. _HOST stands for the host in the URI.
    principal: hive/_HOST@EXAMPLE.NET
