"""Sends standard input's lines with Pulsar's own client: produce.py TOPIC CODEC BATCH."""

import sys

import pulsar

topic, codec, batch = sys.argv[1:]
quiet = pulsar.ConsoleLogger(pulsar.LoggerLevel.Error)
client = pulsar.Client("pulsar://127.0.0.1:16650", logger=quiet)
producer = client.create_producer(
    topic,
    compression_type=getattr(pulsar.CompressionType, codec),
    batching_enabled=int(batch) > 1,
    batching_max_messages=max(int(batch), 2),
    batching_max_publish_delay_ms=60_000,
    block_if_queue_full=True,
)
results = []
lines = sys.stdin.buffer.read().splitlines()
for line in lines:
    producer.send_async(
        line,
        lambda result, _: results.append(result),
        partition_key="k",
        properties={"h": "v"},
    )
producer.flush()
client.close()
assert results == [pulsar.Result.Ok] * len(lines)
