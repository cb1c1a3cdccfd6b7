# A searchable catalog of satellite scenes, with a STAC API at /stac. It needs no Kafka, no HDFS
# and no table of events.
#
# Beside this file it expects regions.fgb, with the fields code and name. It reads the environment
# variables ANALYST_TOKEN and ADMIN_TOKEN; make each with `openssl rand -hex 24`.
#
#   geosluice catalog add satellite-catalog.yaml scenes/*.xml
#   geosluice catalog search satellite-catalog.yaml floods --region region:13
#   geosluice serve satellite-catalog.yaml

catalog:
  # The Iceberg table of records. The search index is a SQLite file inside this folder.
  location: warehouse/catalog
  # While a server runs, it updates the backup daily and checks the table weekly.
  backup: {location: backups/catalog, every: 1d}
  check: {every: 7d}
  # A theme of your own, beside the built-in ones such as floods and fires.
  themes:
    rice: {keywords: [paddy, "irrigat*"], collections: ["rice-*"]}
  # STAC, Landsat, Sentinel and NASA's formats are recognised without any config. This describes
  # one provider's own JSON. Each value is an XPath, so a constant has a second pair of quotes.
  mappings:
    survey:
      when: scenes/scene_no
      records: scenes
      fields:
        id: scene_no
        collection: "'aerial-survey'"
        datetime: taken
        eo:cloud_cover: cloud
      footprint: {geojson: outline}
      assets:
        - {each: files, href: url}

# A layer is optional. It lets users search by region.
layers:
  region: {file: regions.fgb, id: code, name: name}

server:
  listen: 127.0.0.1:8470
  # Once there are tokens, every caller must send "Authorization: Bearer TOKEN".
  tokens:
    analyst: {token: "${ANALYST_TOKEN}"}
    administrator: {token: "${ADMIN_TOKEN}", rights: [admin]}
