# The libraries that geosluice links. scripts/build installs them under .deps/.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmocka=2.0
  - geos=3.14
  - gperftools=2.18
  - h3=4.4
  - icu=78
  - jansson=2.15
  - libcurl=8
  - libdeflate=1
  - libduckdb=1.4.3
  - libgdal-core=3.13
  - libmicrohttpd=1.0
  - libparquet=25.0
  - librdkafka=2.14
  - libthrift=0.22
  - libxml2-devel=2.15
  - openssl=3
  - proj=9
  - rocksdb=11.8=*_default
  - simdjson=4.6
  - snappy=1.2
  - sqlite=3.53
  - xxhash=0.8
  - yaml=0.2
  - zlib=1.3
  - zstd=1.5
