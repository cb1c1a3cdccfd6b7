cluster.name: geosluice
node.name: @NAME@
node.roles: [@ROLES@]
path.data: "@FOLDER@/data"
path.logs: "@FOLDER@/logs"
network.host: 127.0.0.1
http.port: @HTTP_PORT@
transport.port: @TRANSPORT_PORT@
discovery.seed_hosts: ["127.0.0.1:@MANAGER_PORT@"]
cluster.initial_cluster_manager_nodes: [opensearch]
# A developer's disk is often fuller than the share at which OpenSearch stops taking writes.
cluster.routing.allocation.disk.threshold_enabled: false
# The small heap is mostly garbage between collections, which this would count as in use.
indices.breaker.total.use_real_memory: false
