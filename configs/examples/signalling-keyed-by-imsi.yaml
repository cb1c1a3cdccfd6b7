# Reads signalling events in JSON whose IMSI is only in the Kafka key, leaves out test SIMs, and stores
# each subscriber as a hash, beside the home country. A message looks like this:
#
#   key      262011234567890
#   header   probe=muc-2
#   value    {"ts": "2025-07-14T09:16:30Z", "lon": 11.57, "lat": 48.14, "eci": 27447297,
#             "rsrp_index": 46, "imei": "490154203237518",
#             "neighbours": [{"pci": 17, "rsrp": -101}, {"pci": 203, "rsrp": -97}]}
#
# Beside this file it expects districts.fgb, with the fields code and name.
# `geosluice generate --reference FOLDER` writes such a file. It reads these environment variables:
#   KAFKA_BROKERS        such as kafka1:9092,kafka2:9092
#   GEOSLUICE_HASH_KEY   a secret, as from `openssl rand -hex 32`
#
#   geosluice run signalling-keyed-by-imsi.yaml

source:
  kafka:
    brokers: ${KAFKA_BROKERS}
    topics: [signalling]
  format: json

transform:
  # Each expression sees the fields that those before it have set.
  set:
    imsi: decode(kafka.key)
    probe: decode(kafka.headers['probe'])
    # The transform comes before hashing, so the IMSI's first digits are still there.
    home_mcc: imsi[1:3]
    # Some probes send no time.
    ts: coalesce(ts, kafka.timestamp)
    enodeb: eci // 256
    sector: eci % 256
    rsrp: rsrp_index - 141
    # Structs compare by their first member.
    best_neighbour: "list_max([{rsrp: n.rsrp, pci: n.pci} for n in neighbours]).pci"
  # 001-01 is the network of test SIMs. Their records are counted, and not stored.
  where: imsi not like '00101%'
  drop: [imei, rsrp_index, neighbours]

fields:
  time: ts
  longitude: lon
  latitude: lat
  types: {best_neighbour: int}

privacy:
  key: ${GEOSLUICE_HASH_KEY}
  hash: [imsi]

layers:
  district: {file: districts.fgb, id: code, name: name}

table:
  location: warehouse/signalling
