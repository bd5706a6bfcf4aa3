/* Statements and rejections, into the contract's output. */
#include "internal.h"

/* How many of the latest texts a statement's is compared with. A repeat further back is only sent
 * again. */
constexpr size_t REMEMBERED = 16;
enum { FAILED, MISCONFIGURED };

typedef struct {
    int32_t message;
    sb_bytes reason;
} rejection;

typedef struct {
    const void *items;
    size_t count;
} list;

HOST("working-on") void working_on(uint32_t message);

static struct {
    const sb_message *messages;
    int32_t current;
    bool rejected;
    buffer queries, statements, origins, rejections, parameters;
    /* The latest statement's parameters, which join the others once they are counted. */
    buffer entries;
    size_t entry_count;
    struct {
        uint32_t is_failure, kind;
        sb_bytes reason;
    } failure;
} out;

void sb_begin(const sb_message *messages) {
    memset(&out, 0, sizeof out);
    out.messages = messages;
    out.current = -1;
}

void sb_working_on(const sb_message *message) {
    int32_t index = (int32_t)(message - out.messages);
    if (index == out.current) return;
    out.current = index;
    out.rejected = false;
    working_on((uint32_t)index);
}

static void end_statement() {
    if (!out.statements.size) return;
    APPEND(&out.parameters, uint8_t, SB_MAP);
    sb_append_uint(&out.parameters, out.entry_count);
    sb_append(&out.parameters, out.entries.data, out.entries.size);
    out.entries.size = out.entry_count = 0;
}

void sb_statement(const char *query) {
    end_statement();
    const sb_bytes *known = (sb_bytes *)out.queries.data;
    size_t count = out.queries.size / sizeof *known, size = strlen(query), index = count;
    for (size_t old = count > REMEMBERED ? count - REMEMBERED : 0; old < count; old++) {
        if (known[old].size == size && !memcmp(known[old].data, query, size)) index = old;
    }
    if (index == count) APPEND(&out.queries, sb_bytes, sb_free_later(strdup(query)), size);
    APPEND(&out.statements, uint32_t, index);
    APPEND(&out.origins, int32_t, out.current);
}

static void add_entry(sb_value key, sb_value value) {
    if (!out.statements.size) return sb_reject("a parameter was given before sb_statement");
    sb_append_value(&out.entries, key);
    sb_append_value(&out.entries, value);
    out.entry_count++;
}

void sb_param(const char *name, sb_value value) {
    if (!value.data) sb_reject("%s is missing; if that is fine, pass it through sb_or_null", name);
    add_entry(sb_text(name), value);
}

void sb_params(sb_value map) {
    if (sb_kind_of(map) != SB_MAP) return sb_reject("the parameters are not a map");
    const sb_value *items = sb_items(map);
    for (size_t left = sb_count(map); left--; items += 2) add_entry(items[0], items[1]);
}

static void fail(uint32_t kind, sb_bytes reason) {
    if (out.failure.is_failure) return;
    out.failure.is_failure = true;
    out.failure.kind = kind;
    out.failure.reason = reason;
}

void sb_reject(const char *format, ...) {
    if (out.rejected) return;
    out.rejected = true;
    va_list arguments;
    va_start(arguments);
    sb_bytes reason = sb_format(format, arguments);
    va_end(arguments);
    if (out.current == -1) return fail(FAILED, reason);
    APPEND(&out.rejections, rejection, out.current, reason);
}

void sb_misconfigured(const char *format, ...) {
    va_list arguments;
    va_start(arguments);
    fail(MISCONFIGURED, sb_format(format, arguments));
    va_end(arguments);
}

static list hand_over(buffer items, size_t item_size) {
    return (list){sb_free_later(items.data), items.size / item_size};
}

const void *sb_finish() {
    static struct success {
        uint32_t is_failure;
        list queries, statements, origins;
        uint32_t encoding;
        list parameters, rejections;
    } success;
    end_statement();
    buffer parameters = {};
    APPEND(&parameters, uint8_t, SB_LIST);
    sb_append_uint(&parameters, out.statements.size / sizeof(uint32_t));
    sb_append(&parameters, sb_free_later(out.parameters.data), out.parameters.size);
    sb_free_later(out.entries.data);
    success = (struct success){
        .queries = hand_over(out.queries, sizeof(sb_bytes)),
        .statements = hand_over(out.statements, sizeof(uint32_t)),
        .origins = hand_over(out.origins, sizeof(int32_t)),
        .encoding = POSTCARD,
        .parameters = hand_over(parameters, 1),
        .rejections = hand_over(out.rejections, sizeof(rejection)),
    };
    return out.failure.is_failure ? (const void *)&out.failure : &success;
}
