#include "json_format.h"

#include <stdarg.h>

#include "core/value_text.h"
#include "text/json_write.h"

static tarn_status write_argument(tarn_buffer *out, const char **format, va_list *arguments,
                                  tarn_error *err) {
    char directive = **format;
    *format += strcspn(*format, "sd") + 1;
    if (directive == 'd')
        return tarn_buffer_append_text(out, va_arg(*arguments, int) ? "true" : "false", err);
    if (directive == 'l') {
        char digits[TARN_VALUE_TEXT_BYTES];
        return tarn_buffer_append(out, digits, tarn_format_integer(va_arg(*arguments, int64_t), digits), err);
    }
    int length = directive == '.' ? va_arg(*arguments, int) : -1;
    const char *text = va_arg(*arguments, const char *);
    if (!text) return tarn_buffer_append_text(out, "null", err);
    return tarn_json_write_string(out, text, length < 0 ? strlen(text) : (size_t)length, err);
}

tarn_status tarn_json_format(tarn_buffer *out, tarn_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tarn_status status = TARN_OK;
    while (*format && !status) {
        size_t plain = strcspn(format, "%");
        status = tarn_buffer_append(out, format, plain, err);
        format += plain;
        if (status || !*format) break;
        format++;
        status = write_argument(out, &format, &arguments, err);
    }
    va_end(arguments);
    TRY(status);
    TRY(tarn_buffer_append(out, "", 1, err));
    out->size--;
    return TARN_OK;
}

tarn_status tarn_json_separate(tarn_buffer *out, tarn_error *err) {
    uint8_t last = out->data[out->size - 1];
    return last == '{' || last == '[' ? TARN_OK : tarn_buffer_append(out, ",", 1, err);
}

tarn_status tarn_json_key(tarn_buffer *out, const char *key, tarn_error *err) {
    TRY(tarn_json_separate(out, err));
    return tarn_json_format(out, err, "%s:", key);
}

tarn_status tarn_json_member_text(tarn_arena *arena, const tarn_json *object, const char *key, bool required,
                                  const char **out, tarn_error *err) {
    const tarn_json *member = tarn_json_get(object, key);
    *out = NULL;
    if (tarn_json_is(member, TARN_JSON_STRING))
        TRY_ALLOC(*out = tarn_arena_text(arena, member->text, member->length), err);
    else if (required)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "the text field `%s` is missing", key);
    return TARN_OK;
}
