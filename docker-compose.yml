# The whole pipeline on one machine: a feed of generated events -> Kafka -> geosluice -> HDFS.
# Nothing here asks for a password, so ports are published on loopback only.
name: geosluice

x-geosluice: &geosluice
  build: .
  volumes:
    - data:/data
    - ./configs/compose.yaml:/data/pipeline.yaml:ro

x-hadoop: &hadoop
  image: apache/hadoop:3.4.1
  user: root # new volumes belong to root

x-hadoop-settings: &hadoop-settings
  CORE-SITE.XML_fs.defaultFS: hdfs://namenode:8020
  CORE-SITE.XML_hadoop.tmp.dir: /data
  HDFS-SITE.XML_dfs.replication: 1
  HDFS-SITE.XML_dfs.datanode.hostname: datanode
  HDFS-SITE.XML_dfs.namenode.safemode.min.datanodes: 1

x-patient: &patient
  interval: 5s
  timeout: 20s
  retries: 30

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      <<: *patient
      # Healthy means that the topic exists.
      test: >-
        /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
        --create --if-not-exists --topic events --partitions 4

  # For producers that use Confluent framing; the feed sends bare Avro.
  registry:
    image: confluentinc/cp-schema-registry:8.0.0
    ports: ["127.0.0.1:8081:8081"]
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: kafka:19092
    depends_on:
      kafka: {condition: service_healthy}

  namenode:
    <<: *hadoop
    hostname: namenode
    command: [hdfs, namenode]
    ports: ["127.0.0.1:9870:9870"]
    volumes: ["namenode:/data"]
    environment:
      <<: *hadoop-settings
      ENSURE_NAMENODE_DIR: /data/dfs/name
    healthcheck:
      <<: *patient
      test: hdfs dfsadmin -safemode get | grep -q OFF

  datanode:
    <<: *hadoop
    hostname: datanode
    command: [hdfs, datanode]
    volumes: ["datanode:/data"]
    environment: *hadoop-settings

  # Writes the boundaries and the schema that go with the feed's events.
  reference:
    <<: *geosluice
    command: [generate, --reference, reference]

  feed:
    <<: *geosluice
    command: [generate, --brokers, "kafka:19092", --topic, events, --rate, 20k]
    depends_on:
      kafka: {condition: service_healthy}

  geosluice:
    <<: *geosluice
    command: [run, pipeline.yaml]
    environment:
      KAFKA_BROKERS: kafka:19092
      KAFKA_TOPIC: events
      WEBHDFS_URL: http://namenode:9870
      TABLE_LOCATION: hdfs://namenode:8020/warehouse/events
      HADOOP_USER_NAME: root
    stop_grace_period: 1m # time for the last commit
    depends_on:
      kafka: {condition: service_healthy}
      namenode: {condition: service_healthy}
      reference: {condition: service_completed_successfully}

  # For a catalog with `opensearch: "http://127.0.0.1:9200"`. It starts only when asked for:
  # docker compose --profile opensearch up opensearch
  opensearch:
    image: opensearchproject/opensearch:3.5.0
    profiles: [opensearch]
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["opensearch:/usr/share/opensearch/data"]
    environment:
      discovery.type: single-node
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    healthcheck:
      <<: *patient
      test: curl --silent --fail http://127.0.0.1:9200/_cluster/health

volumes:
  data:
  kafka:
  namenode:
  datanode:
  opensearch:
