/* The component's side of the contract. These structs follow wit/transform.wit field by field. */
#include <stdio.h>

#include "internal.h"

#define EXPORT(prefix, name)                                                                       \
    __attribute__((export_name(prefix "sluicebox:transform/transform@1.0.0#" name)))
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }

typedef struct {
    LIST(char) bytes;
    LIST(int32_t) lengths;
} column;

typedef struct {
    sb_bytes source, topic;
    int32_t number;
} partition;

typedef struct {
    sb_bytes name;
    LIST(partition) partitions;
    LIST(uint32_t) partition_indexes;
    LIST(int64_t) offsets;
    column ids;
    LIST(int64_t) timestamps;
    column keys, payloads;
    LIST(uint32_t) header_counts;
    column header_names, header_values, decoded_keys, decoded_values;
} arguments;

typedef struct {
    sb_bytes name;
    uint32_t decoded_as;
} description;

typedef struct {
    void (*each)(const sb_message *);
    void (*batch)(const sb_message *, size_t);
} function;

static buffer descriptions, functions;

void sb_export(const char *name, void (*each)(const sb_message *),
               void (*batch)(const sb_message *, size_t)) {
    APPEND(&descriptions, description, {name, strlen(name)}, POSTCARD);
    APPEND(&functions, function, each, batch);
}

EXPORT("", "functions") const void *sb_list_functions() {
    static LIST(uint8_t) list;
    list.items = descriptions.data;
    list.count = descriptions.size / sizeof(description);
    return &list;
}

/* Takes a column's next entry. After the last, they are absent. */
static sb_bytes next(column *from) {
    if (!from->lengths.count) return (sb_bytes){};
    from->lengths.count--;
    int32_t length = *from->lengths.items++;
    if (length < 0) return (sb_bytes){};
    from->bytes.items += length;
    return (sb_bytes){from->bytes.items - length, (size_t)length};
}

static const sb_message *unpack(arguments batch) {
    sb_message *messages = sb_free_later(calloc(batch.offsets.count, sizeof *messages));
    for (size_t index = 0; index < batch.offsets.count; index++) {
        size_t count = batch.header_counts.items[index];
        sb_header *headers = count ? sb_free_later(calloc(count, sizeof *headers)) : nullptr;
        for (size_t header = 0; header < count; header++) {
            headers[header] = (sb_header){next(&batch.header_names), next(&batch.header_values)};
        }
        partition from = batch.partitions.items[batch.partition_indexes.items[index]];
        messages[index] = (sb_message){
            .payload = next(&batch.payloads),
            .key = next(&batch.keys),
            .headers = headers,
            .header_count = count,
            .source = from.source,
            .topic = from.topic,
            .partition = from.number,
            .offset = batch.offsets.items[index],
            .id = next(&batch.ids),
            .timestamp = batch.timestamps.items[index],
            .decoded_key = next(&batch.decoded_keys),
            .decoded_value = next(&batch.decoded_values),
        };
    }
    return messages;
}

/* The host allocated them here. Every field is made of lists, each an address and a count. */
static void take_over(arguments *given) {
    for (size_t index = 0; index < given->partitions.count; index++) {
        sb_free_later((void *)given->partitions.items[index].source.data);
        sb_free_later((void *)given->partitions.items[index].topic.data);
    }
    void *words[sizeof *given / sizeof(void *)];
    memcpy(words, sb_free_later(given), sizeof words);
    for (size_t index = 0; index < sizeof words / sizeof *words; index += 2) {
        sb_free_later(words[index]);
    }
}

static bool equal(sb_bytes one, sb_bytes other) {
    return one.size == other.size && !memcmp(one.data, other.data, one.size);
}

EXPORT("", "apply") const void *sb_apply(arguments *given) {
    take_over(given);
    size_t found = 0;
    while (!equal(((description *)descriptions.data)[found].name, given->name)) found++;
    function chosen = ((function *)functions.data)[found];
    const sb_message *messages = unpack(*given);
    sb_begin(messages);
    if (chosen.batch) chosen.batch(messages, given->offsets.count);
    for (size_t index = 0; chosen.each && index < given->offsets.count; index++) {
        sb_working_on(&messages[index]);
        chosen.each(&messages[index]);
    }
    fflush(stdout);
    return sb_finish();
}

EXPORT("cabi_post_", "apply") void sb_after_apply(const void *) { sb_free_all(); }

sb_bytes sb_header_value(const sb_message *message, const char *name) {
    for (size_t left = message->header_count; left--;) {
        sb_header header = message->headers[left];
        if (equal(header.name, (sb_bytes){name, strlen(name)})) return header.value;
    }
    return (sb_bytes){};
}
