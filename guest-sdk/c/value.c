/* Values, kept in the contract's postcard encoding. */
#include "internal.h"

enum { BYTES = SB_MAP + 1, DATE, LOCAL_TIME, TIME, LOCAL_DATETIME, DATETIME, ZONED_DATETIME };
enum { DURATION = ZONED_DATETIME + 1, POINT_2D, POINT_3D };

/* What follows each tag: a varint, a float, sized bytes, or a count and that many items (L) or
 * pairs (M). */
static const char *const FIELDS[] = {"",  "v",  "v",  "f",   "b",   "L",    "M",   "b",   "v",
                                     "v", "vv", "vv", "vvv", "vvb", "vvvv", "vff", "vfff"};
constexpr sb_value MISSING = {};

static uint64_t read_uint(const uint8_t **at) {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return value;
    }
}

static sb_bytes read_bytes(const uint8_t **at) {
    size_t size = read_uint(at);
    *at += size;
    return (sb_bytes){(const char *)*at - size, size};
}

static const uint8_t *skip(const uint8_t *at) {
    for (const char *field = FIELDS[*at++]; *field; field++) {
        uint64_t number = *field == 'f' ? 8 : read_uint(&at);
        if (*field == 'f' || *field == 'b') at += number;
        if (*field == 'M') number *= 2;
        while ((*field == 'L' || *field == 'M') && number--) at = skip(at);
    }
    return at;
}

sb_kind sb_kind_of(sb_value value) { return value.data ? (sb_kind)*value.data : SB_MISSING; }

size_t sb_count(sb_value value) {
    if (sb_kind_of(value) != SB_LIST && sb_kind_of(value) != SB_MAP) return 0;
    const uint8_t *at = value.data + 1;
    return read_uint(&at);
}

const sb_value *sb_items(sb_value value) {
    size_t count = sb_count(value) * (sb_kind_of(value) == SB_MAP ? 2 : 1);
    if (!count) return nullptr;
    sb_value *items = sb_free_later(malloc(count * sizeof *items));
    const uint8_t *at = value.data + 1;
    read_uint(&at);
    for (size_t index = 0; index < count; index++, at = skip(at)) items[index].data = at;
    return items;
}

sb_value sb_field(sb_value map, const char *key) {
    if (sb_kind_of(map) != SB_MAP) return MISSING;
    const uint8_t *at = map.data + 1;
    size_t size = strlen(key);
    for (size_t left = read_uint(&at); left--; at = skip(at)) {
        at++;
        sb_bytes name = read_bytes(&at);
        if (name.size == size && !memcmp(name.data, key, size)) return (sb_value){at};
    }
    return MISSING;
}

sb_value sb_or_null(sb_value value) { return value.data ? value : sb_null(); }

/* The value's fields, if it is of this kind. */
static const uint8_t *expect(sb_value value, sb_kind kind) {
    static const char *const NAMES[] = {"missing", "null", "a boolean", "an integer",
                                        "a float", "text", "a list",    "a map"};
    sb_kind found = sb_kind_of(value);
    if (found == kind) return value.data + 1;
    sb_reject("a value should be %s, but is %s", NAMES[kind + 1],
              found > SB_MAP ? "of another type" : NAMES[found + 1]);
    return nullptr;
}

bool sb_as_bool(sb_value value) {
    const uint8_t *at = expect(value, SB_BOOL);
    return at && *at;
}

int64_t sb_as_int(sb_value value) {
    const uint8_t *at = expect(value, SB_INT);
    uint64_t zigzag = at ? read_uint(&at) : 0;
    return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

double sb_as_float(sb_value value) {
    if (sb_kind_of(value) == SB_INT) return (double)sb_as_int(value);
    const uint8_t *at = expect(value, SB_FLOAT);
    double number = 0;
    if (at) memcpy(&number, at, sizeof number);
    return number;
}

sb_bytes sb_as_sized_text(sb_value value) {
    const uint8_t *at = expect(value, SB_TEXT);
    return at ? read_bytes(&at) : (sb_bytes){"", 0};
}

const char *sb_as_text(sb_value value) {
    sb_bytes text = sb_as_sized_text(value);
    if (memchr(text.data, 0, text.size)) sb_reject("a text has a zero byte; use sb_as_sized_text");
    return sb_free_later(strndup(text.data, text.size));
}

void sb_append_uint(buffer *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7) APPEND(to, uint8_t, (uint8_t)value | 0x80);
    APPEND(to, uint8_t, (uint8_t)value);
}

static void append_bytes(buffer *to, sb_bytes bytes) {
    sb_append_uint(to, bytes.size);
    sb_append(to, bytes.data, bytes.size);
}

void sb_append_text(buffer *to, sb_bytes text) {
    APPEND(to, uint8_t, SB_TEXT);
    append_bytes(to, text);
}

void sb_append_value(buffer *to, sb_value value) {
    if (!value.data) sb_reject("a value is missing; if that is fine, pass it through sb_or_null");
    value = sb_or_null(value);
    sb_append(to, value.data, (size_t)(skip(value.data) - value.data));
}

/* The arguments are a uint64_t for each varint, a double for each float, and sb_bytes. */
static sb_value make(int tag, ...) {
    buffer made = {};
    va_list arguments;
    va_start(arguments);
    APPEND(&made, uint8_t, (uint8_t)tag);
    for (const char *field = FIELDS[tag]; *field; field++) {
        if (*field == 'v') sb_append_uint(&made, va_arg(arguments, uint64_t));
        if (*field == 'f') APPEND(&made, double, va_arg(arguments, double));
        if (*field == 'b') append_bytes(&made, va_arg(arguments, sb_bytes));
    }
    va_end(arguments);
    return (sb_value){sb_free_later(made.data)};
}

static uint64_t zigzag(int64_t value) { return (uint64_t)value << 1 ^ (uint64_t)(value >> 63); }
static sb_bytes bytes_of(const char *text) { return (sb_bytes){text, text ? strlen(text) : 0}; }

sb_value sb_null() { return make(SB_NULL); }
sb_value sb_bool(bool value) { return make(SB_BOOL, (uint64_t)value); }
sb_value sb_int(int64_t value) { return make(SB_INT, zigzag(value)); }
sb_value sb_float(double value) { return make(SB_FLOAT, value); }
sb_value sb_text(const char *text) { return sb_text_of(bytes_of(text)); }
sb_value sb_text_of(sb_bytes text) { return make(text.data ? SB_TEXT : SB_NULL, text); }
sb_value sb_binary(sb_bytes bytes) { return make(bytes.data ? BYTES : SB_NULL, bytes); }
sb_value sb_date(int64_t days) { return make(DATE, zigzag(days)); }
sb_value sb_local_time(int64_t nanos) { return make(LOCAL_TIME, zigzag(nanos)); }
sb_value sb_time(int64_t nanos, int32_t offset) {
    return make(TIME, zigzag(nanos), zigzag(offset));
}

sb_value sb_local_datetime(int64_t seconds, uint32_t nanos) {
    return make(LOCAL_DATETIME, zigzag(seconds), (uint64_t)nanos);
}

sb_value sb_datetime(int64_t seconds, uint32_t nanos, int32_t offset) {
    return make(DATETIME, zigzag(seconds), (uint64_t)nanos, zigzag(offset));
}

sb_value sb_zoned_datetime(int64_t seconds, uint32_t nanos, const char *zone) {
    return make(ZONED_DATETIME, zigzag(seconds), (uint64_t)nanos, bytes_of(zone));
}

sb_value sb_duration(int64_t months, int64_t days, int64_t seconds, int32_t nanos) {
    return make(DURATION, zigzag(months), zigzag(days), zigzag(seconds), zigzag(nanos));
}

sb_value sb_point(uint32_t srid, double x, double y) {
    return make(POINT_2D, (uint64_t)srid, x, y);
}

sb_value sb_point_3d(uint32_t srid, double x, double y, double z) {
    return make(POINT_3D, (uint64_t)srid, x, y, z);
}

static sb_value collect(uint8_t tag, const char *const *keys, const sb_value *values,
                        size_t count) {
    buffer made = {};
    APPEND(&made, uint8_t, tag);
    sb_append_uint(&made, count);
    for (size_t index = 0; index < count; index++) {
        if (keys) sb_append_text(&made, bytes_of(keys[index]));
        sb_append_value(&made, values[index]);
    }
    return (sb_value){sb_free_later(made.data)};
}

sb_value sb_list(const sb_value *items, size_t count) {
    return collect(SB_LIST, nullptr, items, count);
}

sb_value sb_map(const char *const *keys, const sb_value *values, size_t count) {
    return collect(SB_MAP, keys, values, count);
}
