import mgp


def attempt(accessor):
    try:
        return accessor()
    except mgp.InvalidMessageError:
        return "refused"


@mgp.transformation
def accessors(messages):
    records = []
    for message in map(messages.message_at, range(messages.total_messages())):
        fields = [
            message.source_type() == mgp.SOURCE_TYPE_KAFKA,
            message.source_type() == mgp.SOURCE_TYPE_PULSAR,
            message.payload().decode(),
            message.topic_name(),
            attempt(message.key),
            str(attempt(message.timestamp)).isdigit(),
            attempt(message.offset),
        ]
        parameters = {"fields": [str(field) for field in fields]}
        records.append(
            mgp.Record(query="CREATE (:M {f: $fields})", parameters=parameters)
        )
    return records[0] if len(records) == 1 else records


class Stopped(mgp.AbortError):
    pass


@mgp.read_proc
def unused(context: mgp.ProcCtx, node: mgp.Vertex) -> mgp.Record(n=mgp.Number):
    return mgp.Record(n=1)
