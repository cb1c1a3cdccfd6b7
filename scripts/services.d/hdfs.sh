# HDFS in two shapes, each with one DataNode: `hdfs` has one NameNode, and `hdfs-ha` a pair that
# share their edit log through a folder. `httpfs` is a gateway in front of either.

hdfs_processes() { echo nn1 datanode; }
hdfs-ha_processes() { echo nn1 nn2 datanode; }
httpfs_processes() { echo gateway; }

web_url() { is_secured && echo "https://localhost:$(port "$1-http")" || http_url "$1"; }
rpc_url() { echo "hdfs://127.0.0.1:$(port "$1-rpc")"; }

hdfs_addresses() {
    echo "WEBHDFS_URL=$(web_url hdfs/nn1)"
    echo "HDFS_URL=$(rpc_url hdfs/nn1)"
}

hdfs-ha_addresses() {
    echo "WEBHDFS_URL=$(web_url hdfs-ha/nn1),$(web_url hdfs-ha/nn2)"
    echo "HDFS_URL=hdfs://pair"
}

httpfs_addresses() { echo "HTTPFS_URL=$(web_url httpfs/gateway)"; }

running_hdfs() {
    local service
    for service in hdfs hdfs-ha; do
        is_running $service/datanode && echo $service && return
    done
    die "HDFS is not running; start hdfs or hdfs-ha"
}

active_namenode() { cat "$state/$1/active" 2>/dev/null || echo nn1; }

# Turns NAME=VALUE lines into Hadoop's XML.
to_xml() {
    echo '<configuration>'
    sed -E '/^(#|$)/d; s/&/\&amp;/g; s/</\&lt;/g
        s|^([^=]*)=(.*)|<property><name>\1</name><value>\2</value></property>|'
    echo '</configuration>'
}

# use_hadoop SERVICE: sets the Java arguments that every Hadoop program of that service takes.
use_hadoop() {
    local jars
    jars=$(need_jars hdfs)
    hadoop=(-Xmx256m --add-opens java.base/java.lang=ALL-UNNAMED -cp "$state/$1/conf:$jars/*"
        "-Djava.io.tmpdir=$state/$1" "-Dlog4j.configuration=file:$parts/log4j.properties")
}

# configure_hdfs SERVICE OTHER NAME=VALUE...: the values are for SERVICE.properties.
configure_hdfs() {
    local folder=$state/$1
    ! is_running "$2/datanode" ||
        die "$2 is running; stop it, or give $1 another GEOSLUICE_SERVICES_DIR"
    # The jars lack the web pages, whose folders the servers insist on.
    mkdir -p "$folder"/conf/webapps/{hdfs,datanode,static}
    {
        fill hadoop.properties FOLDER="$folder" USER="$(id -un)" \
            DATA_PORT="$(port "$1/datanode-data")" HTTP_PORT="$(port "$1/datanode-http")" \
            RPC_PORT="$(port "$1/datanode-rpc")"
        fill "$1.properties" FOLDER="$folder" NN1_RPC_PORT="$(port "$1/nn1-rpc")" \
            NN1_HTTP_PORT="$(port "$1/nn1-http")" "${@:3}"
        secured hadoop-secured.properties NN1_HTTP_PORT="$(port "$1/nn1-http")" \
            HTTP_PORT="$(port "$1/datanode-http")"
    } | to_xml >"$folder/conf/hdfs-site.xml"
    secured hadoop-tls.properties | to_xml >"$folder/conf/ssl-server.xml"
    cp "$folder/conf/hdfs-site.xml" "$folder/conf/core-site.xml"
    use_hadoop "$1"
}

namenode=org.apache.hadoop.hdfs.server.namenode.NameNode

launch_hdfs() {
    local process
    if [[ ! -d $state/$1/nn1 ]]; then
        run_tool "$1" "${hadoop[@]}" $namenode -D dfs.ha.namenode.id=nn1 -format -nonInteractive
        [[ $1 == hdfs ]] || cp -r "$state/$1/nn1" "$state/$1/nn2"
    fi
    for process in $("$1_processes"); do
        if [[ $process == datanode ]]; then
            launch "$1/$process" "${hadoop[@]}" org.apache.hadoop.hdfs.server.datanode.DataNode
        else
            launch "$1/$process" "${hadoop[@]}" $namenode -D dfs.ha.namenode.id="$process"
        fi
    done
}

hdfs_launch() {
    configure_hdfs hdfs hdfs-ha
    launch_hdfs hdfs
}

hdfs-ha_launch() {
    ! is_secured || die "hdfs-ha cannot be secured; give it another GEOSLUICE_SERVICES_DIR"
    configure_hdfs hdfs-ha hdfs NN2_RPC_PORT="$(port hdfs-ha/nn2-rpc)" \
        NN2_HTTP_PORT="$(port hdfs-ha/nn2-http)"
    launch_hdfs hdfs-ha
}

httpfs_launch() {
    local folder=$state/httpfs behind
    behind=$(running_hdfs)
    mkdir -p "$folder/conf"
    cp "$state/$behind"/conf/*.xml "$folder/conf"
    (umask 077 && head -c 32 /dev/urandom | base64 >"$folder/conf/httpfs-signature.secret")
    to_xml >"$folder/conf/httpfs-site.xml" <<EOF
httpfs.http.hostname=127.0.0.1
httpfs.http.port=$(port httpfs/gateway-http)
$(secured httpfs-secured.properties)
EOF
    use_hadoop httpfs
    launch httpfs/gateway "${hadoop[@]}" -Dhttpfs.{home,log,temp}.dir="$folder" \
        -Dhttpfs.config.dir="$folder/conf" org.apache.hadoop.fs.http.server.HttpFSServerWebServer
}

# In a secured set, as the superuser; a cookie carries the login through a redirect.
ask() {
    local login=()
    ! is_secured || login=(--negotiate --user : --cookie /dev/null --cacert "$kdc/certificate.pem")
    KRB5_CONFIG=$kdc/krb5.conf KRB5_CLIENT_KTNAME=$kdc/servers.keytab KRB5CCNAME=MEMORY:ask \
        curl --silent --fail --noproxy '*' --max-time 20 "${login[@]}" "$@"
}

# takes_a_file PROCESS: the proof that the NameNode, the DataNode and the way between them work.
takes_a_file() {
    local url
    url="$(web_url "$1")/webhdfs/v1/.probe?user.name=$(is_secured && echo hdfs || id -un)"
    ask -X PUT --location -H 'Content-Type: application/octet-stream' --data-binary probe \
        "$url&op=CREATE&overwrite=true" >/dev/null && ask -X DELETE "$url&op=DELETE" >/dev/null
}

# reports PROCESS BEAN PATTERN
reports() {
    [[ $(ask "$(web_url "$1")/jmx?qry=Hadoop:service=NameNode,name=$2") =~ $3 ]]
}

knows_datanode() { reports "$1" FSNamesystemState '"NumLiveDataNodes" : 1'; }

hdfs_await() {
    await hdfs knows_datanode hdfs/nn1
    await hdfs takes_a_file hdfs/nn1
    ! is_secured || ask -X PUT "$(web_url hdfs/nn1)/webhdfs/v1/?op=SETPERMISSION&permission=1777"
}

httpfs_await() { await httpfs takes_a_file httpfs/gateway; }

# turn NAMENODE Active|Standby [OPTION]
turn() {
    reports "hdfs-ha/$1" NameNodeStatus "\"State\" : \"${2,,}\"" && return
    use_hadoop hdfs-ha
    run_tool hdfs-ha "${hadoop[@]}" org.apache.hadoop.hdfs.tools.DFSHAAdmin \
        "-transitionTo$2" "${@:3}" "$1"
}

hdfs-ha_await() {
    local active
    active=$(active_namenode hdfs-ha)
    await hdfs-ha knows_datanode hdfs-ha/nn1
    await hdfs-ha knows_datanode hdfs-ha/nn2
    turn "$active" Active
    await hdfs-ha takes_a_file "hdfs-ha/$active"
}

failover() {
    local old new=nn1
    [[ $(running_hdfs) == hdfs-ha ]] || die "a failover needs hdfs-ha"
    need_java
    old=$(active_namenode hdfs-ha)
    [[ $old == nn2 ]] || new=nn2
    ! is_running "hdfs-ha/$old" || turn "$old" Standby
    turn $new Active --forceactive # or it insists on asking the other, which may be dead
    echo $new >"$state/hdfs-ha/active"
}

safemode() {
    local service action
    case $1 in
    on) action=enter ;;
    off) action=leave ;;
    *) usage ;;
    esac
    service=$(running_hdfs)
    need_java
    use_hadoop "$service"
    run_tool "$service" "${hadoop[@]}" org.apache.hadoop.hdfs.tools.DFSAdmin -safemode $action
}

token() {
    is_secured || die "a token needs a secured set; start kdc before hdfs"
    need_java
    use_hadoop hdfs
    run_tool hdfs "${hadoop[@]}" org.apache.hadoop.security.token.DtUtilShell \
        -keytab "$kdc/alice.keytab" -principal "alice@$realm" \
        get "$(rpc_url hdfs/nn1)" -format java "$(realpath -m "$1")"
}
