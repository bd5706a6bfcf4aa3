/* What the SDK's own files share. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "sluicebox.h"

#define HOST(name)                                                                                 \
    __attribute__((import_module("sluicebox:transform/host@1.0.0"), import_name(name)))

/* The contract's number for the encoding of values. */
constexpr uint32_t POSTCARD = 1;

/* Bytes that grow. Also a list, as the component model lays it out once `size` is a count. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} buffer;

void sb_append(buffer *to, const void *bytes, size_t size);
#define APPEND(to, type, ...) sb_append(to, &(type){__VA_ARGS__}, sizeof(type))

/* Frees the memory once the host has read the batch's result. */
void *sb_free_later(void *memory);
void sb_free_all();
/* As sprintf, in memory that is freed later. Bytes that are no UTF-8 become '?'. */
sb_bytes sb_format(const char *format, va_list arguments);

void sb_append_uint(buffer *to, uint64_t value);
void sb_append_text(buffer *to, sb_bytes text);
void sb_append_value(buffer *to, sb_value value);

/* Starts the result of a batch, and gives it as the contract has it. */
void sb_begin(const sb_message *messages);
const void *sb_finish();
