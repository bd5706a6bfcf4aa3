/* Memory that lives for one batch. */
#define _GNU_SOURCE
#include <stdio.h>

#include "internal.h"

static buffer held;

__attribute__((export_name("cabi_realloc"))) void *cabi_realloc(void *old, size_t, size_t,
                                                                size_t size) {
    return realloc(old, size ? size : 1);
}

void sb_append(buffer *to, const void *bytes, size_t size) {
    if (to->size + size > to->capacity) {
        to->capacity = 2 * (to->size + size) + 16;
        to->data = realloc(to->data, to->capacity);
    }
    memcpy(to->data + to->size, bytes, size);
    to->size += size;
}

void *sb_free_later(void *memory) {
    sb_append(&held, &memory, sizeof memory);
    return memory;
}

void sb_free_all() {
    for (size_t index = 0; index < held.size / sizeof(void *); index++) {
        free(((void **)held.data)[index]);
    }
    held.size = 0;
}

/* The length of the UTF-8 character at the start of a C string, or 0 if there is none. */
static size_t character(const uint8_t *text) {
    uint8_t first = text[0], second = text[1];
    size_t length = first < 0x80 ? 1 : first < 0xC2 ? 0 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
    for (size_t index = 1; index < length; index++) {
        if ((text[index] & 0xC0) != 0x80) return 0;
    }
    bool too_short = (first == 0xE0 && second < 0xA0) || (first == 0xF0 && second < 0x90);
    bool too_high = first > 0xF4 || (first == 0xF4 && second >= 0x90);
    return too_short || too_high || (first == 0xED && second >= 0xA0) ? 0 : length;
}

sb_bytes sb_format(const char *format, va_list arguments) {
    char *text;
    int size = vasprintf(&text, format, arguments);
    if (size < 0) return (sb_bytes){"?", 1};
    for (int index = 0, length; index < size; index += length ? length : 1) {
        length = (int)character((uint8_t *)text + index);
        if (!length) text[index] = '?';
    }
    return (sb_bytes){sb_free_later(text), (size_t)size};
}
