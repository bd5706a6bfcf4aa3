/* The functions that README.md describes. It is C++ too. */
#include <math.h>
#include <sluicebox.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __cplusplus
#include <expected>
#include <format>
#include <string>
static std::expected<std::string, int> word = std::format("care{}", "ful");
#define CAREFUL word->c_str()
#else
constexpr char CAREFUL[] = "careful";
#endif

#define LIST(items) sb_list(items, sizeof items / sizeof *items)

static void value(sb_value v) {
    sb_statement("RETURN $v");
    sb_param("v", v);
}

static bool says(const sb_message *message, const char *text) {
    sb_bytes payload = message->payload;
    return payload.size == strlen(text) && !memcmp(payload.data, text, payload.size);
}

SB_TRANSFORM(fields, m) {
    sb_value headers[8];
    for (size_t index = 0; index < m->header_count; index++) {
        sb_value pair[] = {sb_text_of(m->headers[index].name), sb_binary(m->headers[index].value)};
        headers[index] = LIST(pair);
    }
    sb_value content[] = {sb_binary(m->key), sb_binary(m->payload),
                          sb_binary(sb_header_value(m, "h"))};
    sb_value all[] = {sb_text_of(m->source),
                      sb_text_of(m->topic),
                      sb_int(m->partition),
                      sb_int(m->offset),
                      m->timestamp == -1 ? sb_null() : sb_int(m->timestamp),
                      LIST(content),
                      sb_list(headers, m->header_count)};
    value(LIST(all));
}

SB_TRANSFORM(values, message) {
    int64_t seconds = 1700000000;
    uint32_t nanos = 123000000;
    sb_value plain[] = {sb_int(INT64_MIN),  sb_int(INT64_MAX),  sb_float(2),   sb_float(-0.5),
                        sb_float(INFINITY), sb_text("é\"\n😀"), sb_bool(true), sb_null()};
    sb_value times[] = {sb_date(-1),
                        sb_local_time(3723000004000),
                        sb_time(3600000000000, -1800),
                        sb_local_datetime(seconds, nanos),
                        sb_datetime(seconds, nanos, 7200),
                        sb_zoned_datetime(seconds, nanos, "Europe/Zagreb"),
                        sb_datetime(-1, 999000000, 0)};
    sb_value others[] = {sb_duration(14, -2, 3, 500000000), sb_point(4326, 16, 45.5),
                         sb_point_3d(9157, 1, 2, 3)};
    sb_bytes bytes = {"\0\xff", 2};
    sb_value binary = sb_binary(bytes), deep = sb_list(&binary, 1);
    const char *key = "deep";
    value(LIST(plain));
    value(LIST(times));
    value(LIST(others));
    value(sb_map(&key, &deep, 1));
}

/* Takes the value apart and puts it together again, so that each reader is tested. */
static sb_value copy(sb_value from) {
    sb_value values[16];
    const char *keys[16];
    const sb_value *items = sb_items(from);
    size_t count = sb_count(from);
    switch (sb_kind_of(from)) {
    case SB_BOOL:
        return sb_bool(sb_as_bool(from));
    case SB_INT:
        return sb_int(sb_as_int(from));
    case SB_FLOAT:
        return sb_float(sb_as_float(from));
    case SB_TEXT:
        return sb_text(sb_as_text(from));
    case SB_LIST:
        for (size_t index = 0; index < count; index++) values[index] = copy(items[index]);
        return sb_list(values, count);
    case SB_MAP:
        for (size_t index = 0; index < count; index++) {
            keys[index] = sb_as_text(items[2 * index]);
            values[index] = copy(sb_field(from, keys[index]));
        }
        return sb_map(keys, values, count);
    default:
        return from;
    }
}

SB_TRANSFORM(echo, message) { value(copy(sb_json(message))); }

SB_TRANSFORM(keyed, message) { value(sb_key_json(message)); }

static void explode() {
    fputs("on purpose", stderr), __builtin_trap(); /* The test looks for this line. */
}

SB_TRANSFORM(obey, message) {
    static int count;
    if (says(message, "none")) return;
    if (says(message, "two")) return value(sb_int(1)), sb_statement("RETURN 2");
    if (says(message, "reject")) return sb_reject("not %s", "wanted");
    if (says(message, "explode")) explode();
    if (says(message, "log")) sb_log(SB_WARN, "%s", CAREFUL);
    value(sb_int(count++));
}

SB_BATCH_TRANSFORM(whole, messages, count) {
    for (const sb_message *message = messages; message < messages + count; message++) {
        sb_working_on(message);
        if (says(message, "reject")) sb_reject("not wanted");
        value(sb_int((int64_t)count));
    }
}

SB_TRANSFORM(configured, message) {
    sb_value both[] = {sb_text(sb_setting("first", NULL)),
                       sb_text(sb_setting("second", "default"))};
    value(LIST(both));
}
