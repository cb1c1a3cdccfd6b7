# One Kafka process that is both the broker and the KRaft controller.

kafka_processes() { echo broker; }

kafka_addresses() {
    echo "KAFKA_BROKERS=127.0.0.1:$(port kafka/broker-clients)"
    is_secured || return 0
    echo "KAFKA_SASL_BROKERS=localhost:$(port kafka/broker-sasl)"
    echo "KAFKA_TLS_BROKERS=localhost:$(port kafka/broker-tls)"
}

kafka_launch() {
    local folder=$state/kafka jars ports
    jars=$(need_jars kafka)
    ports=(CLIENT_PORT="$(port kafka/broker-clients)"
        CONTROLLER_PORT="$(port kafka/broker-controller)")
    fill kafka.properties FOLDER="$folder" "${ports[@]}" >"$folder/server.properties"
    ! is_secured || secured kafka-secured.properties SASL_PORT="$(port kafka/broker-sasl)" \
        TLS_PORT="$(port kafka/broker-tls)" "${ports[@]}" >>"$folder/server.properties"
    [[ -f $folder/data/meta.properties ]] ||
        run_tool kafka -cp "$jars/*" kafka.tools.StorageTool format \
            --config "$folder/server.properties" \
            --add-scram 'SCRAM-SHA-512=[name=alice,password=wonderland]' \
            --cluster-id="$(head -c 16 /dev/urandom | basenc --base64url | tr -d =)"
    launch kafka/broker -Xmx512m -cp "$jars/*" -Dorg.slf4j.simpleLogger.showDateTime=true \
        -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
        -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info \
        kafka.Kafka "$folder/server.properties"
}

kafka_await() { await kafka grep -q 'Kafka Server started' "$state/kafka/broker.log"; }
