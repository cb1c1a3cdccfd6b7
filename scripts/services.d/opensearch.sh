# OpenSearch: one node, which manages the cluster, and as `opensearch-data` a second that only holds
# shards. OPENSEARCH_HEAP sets the heap of each, and turns on the optimising compiler.

opensearch_processes() { echo node; }
opensearch-data_processes() { echo node; }

opensearch_addresses() { echo "OPENSEARCH_URL=$(http_url opensearch/node)"; }
opensearch-data_addresses() { echo "OPENSEARCH_DATA_URL=$(http_url opensearch-data/node)"; }

# OpenSearch refuses to run as root, so root runs it as nobody.
unprivileged=()
((EUID != 0)) || unprivileged=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

# make_node_folder FOLDER: with the package in it. Where the node's user cannot reach the checkout
# or the set's folder, it is a link to a folder in /var/tmp, which holds a copy of the package.
make_node_folder() {
    if "${unprivileged[@]}" test -x "$deps/opensearch" -a -x "$(dirname "$1")"; then
        mkdir "$1"
        ln -s "$deps/opensearch" "$1/package"
    else
        ln -sfn "$(mktemp -d /var/tmp/geosluice-opensearch.XXXXXX)" "$1"
        cp -alH "$deps/opensearch" "$1/package" 2>/dev/null ||
            cp -aHT "$deps/opensearch" "$1/package"
    fi
    mkdir "$1"/{config,tmp}
    ((EUID != 0)) || chown nobody "$1/" "$1"/{config,tmp}
}

# launch_node SERVICE ROLES: the package brings a Java of its own.
launch_node() {
    local folder=$state/$1/node home tuning=(-Xmx512m)
    need_conda opensearch opensearch=3.5.0
    mkdir -p "$deps/opensearch/libexec/opensearch/plugins"
    [[ -d $folder ]] || make_node_folder "$folder"
    folder=$(realpath "$folder")
    home=$(realpath "$folder/package/libexec/opensearch")
    [[ -z ${OPENSEARCH_HEAP-} ]] ||
        tuning=("-Xms$OPENSEARCH_HEAP" "-Xmx$OPENSEARCH_HEAP" -XX:TieredStopAtLevel=4)
    cp "$parts/opensearch-log4j2.properties" "$folder/config/log4j2.properties"
    fill opensearch.yml "NAME=$1" "ROLES=$2" "FOLDER=$folder" "HTTP_PORT=$(port "$1/node-http")" \
        "TRANSPORT_PORT=$(port "$1/node-transport")" \
        "MANAGER_PORT=$(port opensearch/node-transport)" >"$folder/config/opensearch.yml"
    spawn "$1/node" "${unprivileged[@]}" env -C "$folder" package/lib/jvm/bin/java \
        "${java_options[@]}" "${tuning[@]}" "-Dgeosluice.process=$state/$1/node" \
        "-javaagent:$home/agent/opensearch-agent.jar" "-Djava.io.tmpdir=$folder/tmp" \
        -Dlog4j2.disable.jmx=true "-Dopensearch.path.home=$home" \
        "-Dopensearch.path.conf=$folder/config" -Dopensearch.distribution.type=tar \
        -cp "$home/lib/*" org.opensearch.bootstrap.OpenSearch
}

opensearch_launch() { launch_node opensearch cluster_manager,data; }

opensearch-data_launch() {
    [[ -d $state/opensearch ]] || die "opensearch-data needs opensearch"
    launch_node opensearch-data data
}

# A node answers this only once it is in the cluster.
has_joined() { ask "$(http_url "$1/node")/_cluster/health" >/dev/null; }

opensearch_await() { await opensearch has_joined opensearch; }
opensearch-data_await() { await opensearch-data has_joined opensearch-data; }
