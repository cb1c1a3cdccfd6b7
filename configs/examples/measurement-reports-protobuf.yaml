# Reads measurement reports in Protobuf, as Confluent's serializer writes them, from every topic whose
# name begins with mr-. The registry has a schema such as this one:
#
#   message MeasurementReport {
#     google.protobuf.Timestamp time = 1;
#     string imsi = 2;
#     google.type.LatLng position = 3;
#     Measurement serving = 4;
#     repeated Measurement neighbours = 5;
#   }
#   message Measurement { uint32 eci = 1; int32 pci = 2; optional int32 rsrp_index = 3; }
#
# Beside this file it expects districts.fgb, with the fields code and name.
# `geosluice generate --reference FOLDER` writes such a file. It reads these environment variables:
#   KAFKA_BROKERS        such as kafka1:9092,kafka2:9092
#   REGISTRY_URL         such as http://registry:8081
#   GEOSLUICE_HASH_KEY   a secret, as from `openssl rand -hex 32`
#
#   geosluice run measurement-reports-protobuf.yaml

source:
  kafka:
    brokers: ${KAFKA_BROKERS}
    # A topic that is created later and matches is read too.
    topics: ["^mr-"]
  format: protobuf
  # For messages with no framing, write "schema: report.proto" and "message: MeasurementReport" instead.
  registry: ${REGISTRY_URL}

transform:
  set:
    enodeb: serving.eci // 256
    rsrp: serving.rsrp_index - 141
    best_neighbour_rsrp: list_max([n.rsrp_index for n in neighbours]) - 141
  drop: [neighbours]

fields:
  time: time
  longitude: position.longitude
  latitude: position.latitude

privacy:
  key: ${GEOSLUICE_HASH_KEY}
  hash: [imsi]

layers:
  district: {file: districts.fgb, id: code, name: name}

table:
  location: warehouse/measurement_reports
