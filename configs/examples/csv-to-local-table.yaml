# Loads drive-test logs from CSV files into an Iceberg table on the local disk. It needs no servers.
#
# Beside this file it expects:
#   logs/*.csv      with the columns Timestamp, Longitude, Latitude and RSRP, and any others
#   areas.geojson   polygons with the fields code and name
#
#   geosluice run csv-to-local-table.yaml
#   geosluice query csv-to-local-table.yaml "select area_name, avg(RSRP) from events group by all"
#
# Run it again when there are more logs. The table records what it has read, so a run adds only
# new files, and the new lines of files that have grown.

source:
  files: ["logs/*.csv"]

fields:
  # These three names are usual ones, so geosluice would also find them by itself.
  time: Timestamp
  longitude: Longitude
  latitude: Latitude
  # The logs have local times with no zone. Without this key they would be read as UTC.
  time_zone: Europe/Dublin
  # The logger writes a very large number when it has no reading. This makes such values null.
  valid:
    RSRP: [-156, -31]

layers:
  # Adds the columns area_id and area_name.
  area: {file: areas.geojson, id: code, name: name}

table:
  location: warehouse/events
  # With few events in an hour, daily partitions give fewer and larger files.
  partition: day
