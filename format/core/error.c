#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static void append(tarn_error *err, const char *format, va_list args) {
    size_t length = strlen(err->message);
    vsnprintf(err->message + length, sizeof err->message - length, format, args);
}

void tarn_error_set(tarn_error *err, const char *error_class, const char *format, ...) {
    /* The old message may be one of the arguments. */
    char message[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    err->error_class = error_class;
    memcpy(err->message, message, strlen(message) + 1);
}

void tarn_error_append(tarn_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    append(err, format, args);
    va_end(args);
}

tarn_status tarn_error_in(tarn_error *err, tarn_status status, const char *format, ...) {
    tarn_error_append(err, "; in ");
    va_list args;
    va_start(args, format);
    append(err, format, args);
    va_end(args);
    return status;
}

tarn_status tarn_fail_errno(tarn_error *err, int code, const char *action, const char *path) {
    char buffer[128];
    tarn_error_set(err, "IO_ERROR", "cannot %s %s: %s", action, path,
                   strerror_r(code, buffer, sizeof buffer));
    switch (code) {
    case ENOENT: err->error_class = "PATH_NOT_FOUND"; return TARN_NOT_FOUND;
    case EEXIST: err->error_class = "PATH_ALREADY_EXISTS"; return TARN_EXISTS;
    case ENOSPC:
    case EDQUOT: err->error_class = "DISK_FULL"; return TARN_IO;
    default: return TARN_IO;
    }
}
