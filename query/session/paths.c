#include "session/paths.h"

#include <errno.h>
#include <limits.h>
#include <strings.h>
#include <unistd.h>

#include "s3/s3_store.h"

tarn_status tarn_plain_path(const char *path, const char **out, tarn_error *err) {
    size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (strncmp(path, "file:/", 6) == 0)
        path += strncmp(path, "file:///", 8) == 0 ? 7 : 5;
    else if (scheme && strncmp(path + scheme, "://", 3) == 0 && !tarn_s3_scheme_length(path))
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "%.*s:// URLs are not supported; only local files and s3:// are", (int)scheme, path);
    if (!*path) return tarn_fail(err, TARN_INVALID, "INVALID_EMPTY_LOCATION", "the path is empty");
    *out = path;
    return TARN_OK;
}

tarn_status tarn_absolute_path(tarn_arena *arena, const char *path, const char **out, tarn_error *err) {
    TRY(tarn_plain_path(path, &path, err));
    char folder[PATH_MAX] = "", *whole;
    size_t scheme = tarn_s3_scheme_length(path);
    if (!scheme && *path != '/' && !getcwd(folder, sizeof folder))
        return tarn_fail_errno(err, errno, "find the working folder for", path);
    TRY_ALLOC(whole = tarn_arena_printf(arena, "%s/%s", scheme ? "s3:/" : folder, path + scheme), err);
    char *end = whole + (scheme ? strlen("s3:/") : 0);
    for (const char *part = end; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        if (length != 1 || *part != '.') {
            *end++ = '/';
            memmove(end, part, length);
            end += length;
        }
        part += length;
    }
    end[end == whole] = '\0';
    *out = whole;
    return TARN_OK;
}

bool tarn_path_ends_with(const char *path, const char *ending) {
    size_t length = strlen(path), ending_length = strlen(ending);
    return length >= ending_length && strcasecmp(path + length - ending_length, ending) == 0;
}
