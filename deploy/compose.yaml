# Sluicebox with Kafka and Neo4j, for trying it on one machine. docs/operating.md has the commands.
name: sluicebox

services:
  sluicebox:
    build: { context: .., dockerfile: deploy/Dockerfile }
    command:
      - serve
      - --http=0.0.0.0:7480
      - --bolt=0.0.0.0:7688
      # Its ports are published on loopback alone.
      - --allow-plaintext
      - --kafka-bootstrap-servers=kafka:29092
      - --to=bolt://neo4j@neo4j:7687
    environment:
      SLUICEBOX_GRAPH_PASSWORD: ${SLUICEBOX_GRAPH_PASSWORD:?choose a password of 8 characters or more}
    ports: ["127.0.0.1:7480:7480", "127.0.0.1:7688:7688"]
    volumes: [sluicebox:/data]
    depends_on: [kafka, neo4j]
    init: true
    stop_grace_period: 2m

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:29092,OUTSIDE://:9092,CONTROLLER://:29093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:29092,OUTSIDE://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:29093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]

  neo4j:
    image: neo4j:2026.08.1
    environment:
      NEO4J_AUTH: neo4j/${SLUICEBOX_GRAPH_PASSWORD}
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    volumes: [neo4j:/data]

volumes: { sluicebox: {}, kafka: {}, neo4j: {} }
