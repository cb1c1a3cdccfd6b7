# Nessie, in memory, as an Iceberg REST catalog whose warehouse lies in the S3 of its set.

nessie_processes() { echo server; }

nessie_addresses() { echo "NESSIE_URL=$(http_url nessie/server)/iceberg"; }

nessie_launch() {
    local jars settings=$state/nessie/application.properties s3
    [[ -d $state/s3 ]] || die "nessie needs s3"
    need_conda java-21 openjdk=21
    jars=$(need_jars nessie)
    mapfile -t s3 < <(s3_addresses)
    (umask 077 && fill nessie.properties "PORT=$(port nessie/server-http)" \
        "MANAGEMENT_PORT=$(port nessie/server-management)" "${s3[@]}" >"$settings")
    PATH=$deps/java-21/bin:$PATH launch nessie/server -Xmx512m \
        "-Dquarkus.config.locations=$settings" -jar "$jars"/*.jar
}

nessie_await() { await nessie grep -q 'Listening on' "$state/nessie/server.log"; }
