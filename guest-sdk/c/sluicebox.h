/* Write a Sluicebox transform as one plain C or C++ function.
 *
 *     SB_TRANSFORM(bikes, message) {
 *         sb_value bike = sb_json(message);
 *         sb_statement("MERGE (:Bike {serial: $serial})");
 *         sb_param("serial", sb_field(bike, "serial"));
 *     }
 *
 * Messages and values live until the batch ends, and need no freeing. Copy what you keep longer.
 * Log with sb_log or printf.
 */
#ifndef SLUICEBOX_H
#define SLUICEBOX_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SB_PRINTF(first) [[gnu::format(printf, first, first + 1)]]

/* Not ended by a zero byte: print it with "%.*s". It is absent if `data` is nullptr. */
typedef struct {
    const char *data;
    size_t size;
} sb_bytes;

typedef struct {
    sb_bytes name, value;
} sb_header;

typedef struct {
    sb_bytes payload; /* Absent for a tombstone. */
    sb_bytes key;
    const sb_header *headers; /* In order. A name may repeat. */
    size_t header_count;
    sb_bytes source; /* "kafka", "pulsar" or "file". */
    sb_bytes topic;  /* For a file, its name. */
    int32_t partition;
    int64_t offset;    /* For a file, the line number. For Pulsar, how many were read before it. */
    sb_bytes id;       /* For Pulsar, the message id, as ledger:entry:index. */
    int64_t timestamp; /* Milliseconds since 1970, or -1 if it has none. */
    /* Where the stream has decoded them by their schemas. Read them with the functions below. */
    sb_bytes decoded_key, decoded_value;
} sb_message;

/* The value of the last header with this name. */
sb_bytes sb_header_value(const sb_message *message, const char *name);

/* Functions */

/* Defines a transform over one message. */
#define SB_TRANSFORM(name, message)                                                                \
    static void name(const sb_message *);                                                          \
    [[gnu::constructor]] static void sb_export_##name() { sb_export(#name, name, nullptr); }       \
    static void name([[maybe_unused]] const sb_message *message)

/* Defines a transform over the whole batch. */
#define SB_BATCH_TRANSFORM(name, messages, count)                                                  \
    static void name(const sb_message *, size_t);                                                  \
    [[gnu::constructor]] static void sb_export_##name() { sb_export(#name, nullptr, name); }       \
    static void name(const sb_message *messages, size_t count)

void sb_export(const char *name, void (*each)(const sb_message *),
               void (*batch)(const sb_message *, size_t));

/* Values */

/* A Cypher value. It is missing if `data` is nullptr, which is not the same as null. */
typedef struct {
    const uint8_t *data;
} sb_value;

typedef enum {
    SB_MISSING = -1,
    SB_NULL,
    SB_BOOL,
    SB_INT,
    SB_FLOAT,
    SB_TEXT,
    SB_LIST,
    SB_MAP
} sb_kind;

/* The payload read as JSON, or the decoded value. Else this rejects the message and is missing. */
sb_value sb_json(const sb_message *message);
/* The same for the key. */
sb_value sb_key_json(const sb_message *message);

sb_kind sb_kind_of(sb_value value);
/* Missing unless `map` is a map with that key. */
sb_value sb_field(sb_value map, const char *key);
/* The items of a list, or the entries of a map. */
size_t sb_count(sb_value value);
/* The items of a list, as an array. For a map, each key and then its value. */
const sb_value *sb_items(sb_value value);
/* Null in place of a missing value. */
sb_value sb_or_null(sb_value value);

/* Each of these rejects the message, and gives zero, if the value is of another kind. */
bool sb_as_bool(sb_value value);
int64_t sb_as_int(sb_value value);
double sb_as_float(sb_value value);     /* Also of an integer. */
const char *sb_as_text(sb_value value); /* Also rejects a text with a zero byte in it. */
sb_bytes sb_as_sized_text(sb_value value);

sb_value sb_null();
sb_value sb_bool(bool value);
sb_value sb_int(int64_t value);
sb_value sb_float(double value);
/* These three are null if given nullptr, or bytes that are absent. Text must be UTF-8. */
sb_value sb_text(const char *text);
sb_value sb_text_of(sb_bytes text);
sb_value sb_binary(sb_bytes bytes);
sb_value sb_list(const sb_value *items, size_t count);
sb_value sb_map(const char *const *keys, const sb_value *values, size_t count);
/* Days and seconds count from 1970, and a time's nanoseconds from midnight. Offsets are seconds
 * from UTC. With an offset or a zone, `seconds` is in UTC. */
sb_value sb_date(int64_t days);
sb_value sb_local_time(int64_t nanos);
sb_value sb_time(int64_t nanos, int32_t offset);
sb_value sb_local_datetime(int64_t seconds, uint32_t nanos);
sb_value sb_datetime(int64_t seconds, uint32_t nanos, int32_t offset);
sb_value sb_zoned_datetime(int64_t seconds, uint32_t nanos, const char *zone);
sb_value sb_duration(int64_t months, int64_t days, int64_t seconds, int32_t nanos);
/* SRID 7203 and 9157 are Cartesian. 4326 and 4979 are WGS-84, with `x` the longitude. */
sb_value sb_point(uint32_t srid, double x, double y);
sb_value sb_point_3d(uint32_t srid, double x, double y, double z);

/* Results */

/* Starts a statement. Keep the text fixed and pass values as parameters: they can never be read
 * as Cypher, and statements with one text are written together. */
void sb_statement(const char *query);
/* Adds a parameter to the latest statement. A missing value rejects the message. */
void sb_param(const char *name, sb_value value);
/* Adds each entry of a map as a parameter. */
void sb_params(sb_value map);
/* In a function over the batch, says which message all that follows is about. */
void sb_working_on(const sb_message *message);
/* Says that the current message cannot be used. None of its statements are written. With no
 * current message, the batch fails. The first reason counts. */
SB_PRINTF(1) void sb_reject(const char *format, ...);

/* Settings and the log */

/* A --set KEY=VALUE setting. If it is missing and `fallback` is nullptr, this gives "" and acts as
 * sb_misconfigured. */
const char *sb_setting(const char *key, const char *fallback);
/* Stops the stream, and blames no message. */
SB_PRINTF(1) void sb_misconfigured(const char *format, ...);

typedef enum { SB_DEBUG, SB_INFO, SB_WARN, SB_ERROR } sb_level;
SB_PRINTF(2) void sb_log(sb_level level, const char *format, ...);

#ifdef __cplusplus
}
#endif
#endif
