/* What a transform asks of the host. */
#include "internal.h"

typedef struct {
    sb_bytes key, value;
} setting;

typedef struct {
    setting *items;
    size_t count;
} setting_list;

typedef struct {
    uint8_t is_error;
    sb_bytes content;
} json_result;

HOST("settings") void host_settings(setting_list *result);
HOST("log") void host_log(sb_level level, const char *line, size_t size);
HOST("read-json") void host_read_json(const char *json, size_t size, json_result *result);

static sb_value read_part(const char *part, sb_bytes decoded, sb_bytes json,
                          const char *if_absent) {
    if (decoded.data) return (sb_value){(const uint8_t *)decoded.data};
    if (!json.data) {
        sb_reject("%s", if_absent);
        return (sb_value){nullptr};
    }
    json_result result;
    host_read_json(json.data, json.size, &result);
    const void *content = sb_free_later((void *)result.content.data);
    if (!result.is_error) return (sb_value){content};
    sb_reject("the %s is not JSON: %.*s", part, (int)result.content.size, result.content.data);
    return (sb_value){nullptr};
}

sb_value sb_json(const sb_message *message) {
    sb_working_on(message);
    return read_part("payload", message->decoded_value, message->payload,
                     "the message is a tombstone; check its payload before reading it");
}

sb_value sb_key_json(const sb_message *message) {
    sb_working_on(message);
    return read_part("key", message->decoded_key, message->key, "the message has no key");
}

static const char *terminated(sb_bytes text) {
    char *longer = realloc((void *)text.data, text.size + 1);
    longer[text.size] = 0;
    return longer;
}

const char *sb_setting(const char *key, const char *fallback) {
    static setting_list settings;
    if (!settings.items) {
        host_settings(&settings);
        for (setting *item = settings.items; item < settings.items + settings.count; item++) {
            item->key.data = terminated(item->key);
            item->value.data = terminated(item->value);
        }
    }
    for (setting *item = settings.items; item < settings.items + settings.count; item++) {
        if (!strcmp(item->key.data, key)) return item->value.data;
    }
    if (fallback) return fallback;
    sb_misconfigured("the setting %s is missing; pass --set %s=VALUE", key, key);
    return "";
}

void sb_log(sb_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments);
    sb_bytes line = sb_format(format, arguments);
    va_end(arguments);
    host_log(level, line.data, line.size);
}
