# Two servers that know tables by name: `metastore` is the Hive Metastore among Spark's jars, on
# Derby, and `rest` is Iceberg's REST catalog, on SQLite. Each reaches the HDFS and the S3 of its
# set that were started before it.

metastore_processes() { echo server; }
rest_processes() { echo server; }

metastore_addresses() { echo "METASTORE_URI=thrift://127.0.0.1:$(port metastore/server-thrift)"; }
rest_addresses() { echo "ICEBERG_REST_URL=$(http_url rest/server)"; }

hadoop_conf_folders() { echo "$state/hdfs/conf:$state/hdfs-ha/conf"; }

metastore_security() { secured metastore-secured.properties | sed -E '/^(#|$)/d; s/^/-D/'; }

metastore_launch() {
    local folder=$state/metastore spark security
    mapfile -t security < <(metastore_security)
    need_python tests/requirements.txt
    spark=$(python -c 'import importlib.util as u; print(u.find_spec("pyspark").origin)')
    launch metastore/server -Xmx384m -cp "$(hadoop_conf_folders):${spark%/*}/jars/*" \
        --add-opens java.base/java.net=ALL-UNNAMED -Dlog4j2.level=warn \
        "-Djavax.jdo.option.ConnectionURL=jdbc:derby:$folder/derby;create=true" \
        "-Dderby.stream.error.file=$folder/derby.log" -Dderby.system.durability=test \
        -Ddatanucleus.schema.autoCreateAll=true -Dhive.metastore.schema.verification=false \
        -Ddatanucleus.connectionPoolingType=HikariCP -Dhive.hmshandler.retry.interval=10ms \
        "-Dhive.metastore.warehouse.dir=file:$folder/warehouse" "${security[@]}" \
        "$parts/Metastore.java" "$(port metastore/server-thrift)"
}

rest_launch() {
    local folder=$state/rest jars s3=()
    jars=$(need_jars rest)
    [[ ! -d $state/s3 ]] || mapfile -t s3 < <(s3_addresses |
        sed 's/^S3_ENDPOINT/s3.endpoint/; s/^S3_ACCESS_KEY/s3.access-key-id/
            s/^S3_SECRET_KEY/s3.secret-access-key/')
    launch rest/server -Xmx256m -cp "$(hadoop_conf_folders):$jars/*" "-Djava.io.tmpdir=$folder" \
        -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
        "$parts/RestCatalog.java" "$(port rest/server-http)" \
        type=jdbc "uri=jdbc:sqlite:$folder/catalog.sqlite" jdbc.schema-version=V1 clients=1 \
        "warehouse=file:$folder/warehouse" io-impl=org.apache.iceberg.io.ResolvingFileIO \
        client.region=us-east-1 s3.path-style-access=true "${s3[@]}"
}

metastore_await() { await metastore grep -q 'is ready' "$state/metastore/server.log"; }
rest_await() { await rest grep -q 'is ready' "$state/rest/server.log"; }
