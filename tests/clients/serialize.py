"""Sends trips with Confluent's own serializers: serialize.py FORMAT=TOPIC=REGISTRY...

Standard input has the trips as JSON, one a line. A format that ends in `+header` puts the
schema's id in a header. The last trip has a later schema where the format has versions.
"""

import importlib
import json
import sys
import tempfile
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import google.type.date_pb2
import grpc_tools
from confluent_kafka import Producer
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
    topic_subject_name_strategy,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from grpc_tools import protoc

trips = [json.loads(line) for line in sys.stdin]


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "namespace": "city", "fields": listed}


def reference(name, schema, kind):
    registry.register_schema(f"{kind}-{name}", Schema(json.dumps(schema), kind))
    return [SchemaReference(name, f"{kind}-{name}", 1)]


def avro(trip, config):
    references = reference(
        "city.Place", record("Place", lat="double", lon="double"), "AVRO"
    )
    schema = record(
        "Trip",
        id="long",
        kind={"type": "enum", "name": "Kind", "symbols": ["CITY", "CARGO"]},
        tags={"type": "array", "items": "string"},
        counts={"type": "map", "values": "int"},
        place="Place",
        speed="float",
        fee={"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 4},
        at={"type": "long", "logicalType": "timestamp-micros"},
        day={"type": "int", "logicalType": "date"},
        payer=["string", "int"],
        **({"note": ["null", "string"]} if "note" in trip else {}),
    )
    schema = json.loads(
        json.dumps(schema).replace('"type": "Place"', '"type": "city.Place"')
    )
    value = {
        **trip,
        "fee": Decimal(trip["fee"]),
        "at": datetime.fromisoformat(trip["at"]).replace(tzinfo=UTC),
        "day": date.fromisoformat(trip["day"]),
        "payer": next(iter(trip["payer"].values())),
    }
    key = AvroSerializer(
        registry, json.dumps(record("Key", serial="string")), conf=config
    )
    values = AvroSerializer(
        registry, Schema(json.dumps(schema), "AVRO", references), conf=config
    )
    return (key, {"serial": trip["serial"]}), (values, value)


def compiled():
    if "trip_pb2" not in sys.modules:
        folder = tempfile.TemporaryDirectory()
        decimal = Path(folder.name, "confluent/type/decimal.proto")
        decimal.parent.mkdir(parents=True)
        decimal.write_text(
            'syntax = "proto3"; package confluent.type; '
            "message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }"
        )
        includes = [
            Path(__file__).parent,
            folder.name,
            Path(grpc_tools.__file__).parent / "_proto",
            Path(google.type.date_pb2.__file__).parents[2],
        ]
        options = [f"-I{path}" for path in includes] + [f"--python_out={folder.name}"]
        assert (
            protoc.main(
                [
                    "protoc",
                    *options,
                    "place.proto",
                    "trip.proto",
                    "confluent/type/decimal.proto",
                ]
            )
            == 0
        )
        sys.path.insert(0, folder.name)
        importlib.import_module("trip_pb2")
    return sys.modules["trip_pb2"]


def protobuf(trip, config):
    module, day = compiled(), date.fromisoformat(trip["day"])
    plain = {
        key: trip[key]
        for key in ["id", "kind", "tags", "counts", "place", "speed", "note"]
        if key in trip
    }
    value = module.Depot.Trip(
        **plain,
        **trip["payer"],
        fee={
            "value": int(trip["fee"].replace(".", "")).to_bytes(16, "big", signed=True),
            "scale": 4,
        },
        at=datetime.fromisoformat(trip["at"]),
        day={"year": day.year, "month": day.month, "day": day.day},
    )
    key = module.Key(serial=trip["serial"])
    return [
        (ProtobufSerializer(type(part), registry, config), part)
        for part in (key, value)
    ]


def json_schema(trip, config):
    # Apicurio knows a JSON Schema by its $schema.
    an_object = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}
    place = {
        **an_object,
        "properties": {"lat": {"type": "number"}, "lon": {"type": "number"}},
    }
    schema = {
        **an_object,
        "title": "Trip",
        "properties": {"place": {"$ref": "place.json"}},
    }
    values = Schema(json.dumps(schema), "JSON", reference("place.json", place, "JSON"))
    whole = {
        key: int(axis) if axis.is_integer() else axis
        for key, axis in trip["place"].items()
    }
    key = JSONSerializer(
        json.dumps({**an_object, "title": "Key"}), registry, conf=config
    )
    return (key, {"serial": trip["serial"]}), (
        JSONSerializer(values, registry, conf=config),
        {**trip, "place": whole},
    )


producer = Producer({"bootstrap.servers": "127.0.0.1:19092"})
for argument in sys.argv[1:]:
    kind, topic, url = argument.split("=")
    registry = SchemaRegistryClient({"url": url})
    kind, _, in_header = kind.partition("+")
    framing = header_schema_id_serializer if in_header else prefix_schema_id_serializer
    config = {
        "schema.id.serializer": framing,
        "subject.name.strategy": topic_subject_name_strategy,
    }
    for trip in trips:
        headers = []
        key, value = (
            serializer(part, SerializationContext(topic, field, headers))
            for (serializer, part), field in zip(
                globals()[kind](trip, config), [MessageField.KEY, MessageField.VALUE]
            )
        )
        producer.produce(topic, value, key, headers=headers)
assert producer.flush(60) == 0
