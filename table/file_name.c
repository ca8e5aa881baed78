#include "file_name.h"

#include <ctype.h>
#include <stdlib.h>

/* File systems allow 255 bytes in a name. The log holds the values, so a folder's name may be cut. */
#define MAX_FOLDER_NAME_BYTES 200
#define UUID_LENGTH 36

static const char upper_hex[] = "0123456789ABCDEF";

static int hex_value(char c) {
    return c >= '0' && c <= '9' ? c - '0' : (c |= 0x20) >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* The byte that the escape at `at` stands for, or -1. */
static int escaped_byte(const char *at, const char *end) {
    if (*at != '%' || end - at < 3 || hex_value(at[1]) < 0 || hex_value(at[2]) < 0) return -1;
    return hex_value(at[1]) << 4 | hex_value(at[2]);
}

static char *write_escape(char *to, uint8_t byte) {
    *to++ = '%';
    *to++ = upper_hex[byte >> 4];
    *to++ = upper_hex[byte & 15];
    return to;
}

/* What Spark leaves as it is, but for a colon. deltalake's compaction cannot find a file that escapes
 * more. */
static inline bool is_plain_in_uri(uint8_t c) {
    return (uint8_t)((c | 0x20) - 'a') < 26 || (c >= '&' && c <= '9') || c == '!' || c == '$' || c == ';' ||
           c == '=' || c == '@' || c == '_' || c == '~';
}

tarn_status tarn_uri_decode(tarn_arena *arena, const char *uri, size_t length, const char **out,
                            tarn_error *err) {
    const char *at = uri, *end = uri + length;
    if (length > 6 && memcmp(uri, "file:/", 6) == 0)
        at += length > 8 && memcmp(uri + 6, "//", 2) == 0 ? 7 : 5;
    char *path, *to;
    TRY_ALLOC(path = tarn_arena_text(arena, at, (size_t)(end - at)), err);
    size_t size = (size_t)(end - at);
    if (memchr(at, '%', size)) {
        for (to = path; at < end; at++) {
            int byte = escaped_byte(at, end);
            *to++ = byte < 0 ? *at : (char)byte;
            if (byte >= 0) at += 2;
        }
        *to = '\0';
        size = (size_t)(to - path);
    }
    if (!size || strlen(path) != size)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "a file's path is empty or holds a NUL");
    *out = path;
    return TARN_OK;
}

char *tarn_uri_encode(tarn_arena *arena, const char *path) {
    char *uri = tarn_arena_bytes(arena, strlen(path) * 3 + 1), *to = uri;
    if (!uri) return NULL;
    for (; *path; path++) {
        if (is_plain_in_uri((uint8_t)*path))
            *to++ = *path;
        else
            to = write_escape(to, (uint8_t)*path);
    }
    *to = '\0';
    return uri;
}

bool tarn_uri_is_canonical(const char *uri, size_t length) {
    uint8_t all_plain = 1;
    for (size_t i = 0; i < length; i++) all_plain &= is_plain_in_uri((uint8_t)uri[i]);
    for (const char *at = uri, *end = uri + length; !all_plain && at < end; at++) {
        if (is_plain_in_uri((uint8_t)*at)) continue;
        int byte = escaped_byte(at, end);
        if (byte < 0 || is_plain_in_uri((uint8_t)byte) || at[1] >= 'a' || at[2] >= 'a') return false;
    }
    return true;
}

bool tarn_path_is_absolute(const char *path) {
    size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyz0123456789");
    return *path == '/' || (scheme && strncmp(path + scheme, ":/", 2) == 0);
}

char *tarn_table_path(tarn_arena *arena, const char *root, const char *path) {
    if (tarn_path_is_absolute(path)) return tarn_arena_strdup(arena, path);
    char *whole = tarn_arena_bytes(arena, strlen(root) + strlen(path) + 2);
    if (whole) stpcpy(stpcpy(stpcpy(whole, root), "/"), path);
    return whole;
}

/* Stops between two characters once it has passed `limit`. */
static char *escape_for_folder(char *to, const char *limit, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        uint8_t c = (uint8_t)text[i];
        if (to >= limit && ((c & 0xc0) != 0x80 || to >= limit + 4)) break;
        if (c < 0x20 || c == 0x7f || strchr("\"#%'*/:=?\\{[]^", c))
            to = write_escape(to, c);
        else
            *to++ = (char)c;
    }
    return to;
}

tarn_status tarn_partition_folder_write(const char *name, const char *value, size_t length, tarn_buffer *out,
                                        tarn_error *err) {
    char folder[MAX_FOLDER_NAME_BYTES + 8] = "";
    char *to = escape_for_folder(folder, folder + MAX_FOLDER_NAME_BYTES / 2, name, strlen(name));
    *to++ = '=';
    to = value ? escape_for_folder(to, folder + MAX_FOLDER_NAME_BYTES, value, length)
               : stpcpy(to, "__HIVE_DEFAULT_PARTITION__");
    *to++ = '/';
    return tarn_buffer_append(out, folder, (size_t)(to - folder), err);
}

tarn_status tarn_file_name_write(const tarn_file_name *name, const char *prefix, const char *codec,
                                 tarn_buffer *out, tarn_error *err) {
    TRY(tarn_buffer_printf(out, err, "%s-%05" PRIu32 "-%.36s-t1", prefix, name->number, name->writer));
    if (name->order) TRY(tarn_buffer_printf(out, err, "-s%016" PRIx64, name->order));
    if (name->bucketing)
        TRY(tarn_buffer_printf(out, err, "-b%016" PRIx64 "_%05" PRIu32, name->bucketing, name->bucket));
    TRY(tarn_buffer_append_text(out, ".c000.", err));
    size_t start = out->size;
    for (; codec && isalnum((unsigned char)*codec); codec++)
        TRY(tarn_buffer_append(out, &(char){(char)tolower((unsigned char)*codec)}, 1, err));
    return tarn_buffer_printf(out, err, "%sparquet", out->size > start ? "." : "");
}

static bool skip(const char **at, const char *text) {
    size_t length = strlen(text);
    if (strncmp(*at, text, length) != 0) return false;
    *at += length;
    return true;
}

static bool read_fingerprint(const char **at, uint64_t *out) {
    for (int i = 0; i < 16; i++, ++*at) {
        if (hex_value(**at) < 0) return false;
        *out = *out << 4 | (uint64_t)hex_value(**at);
    }
    return true;
}

static bool read_number(const char **at, uint32_t *out) {
    const char *start = *at;
    for (; **at >= '0' && **at <= '9' && *at - start < 9; ++*at) *out = *out * 10 + (uint32_t)(**at - '0');
    return *at - start >= 5;
}

bool tarn_file_name_parse(const char *path, tarn_file_name *out) {
    const char *slash = strrchr(path, '/'), *at = slash ? slash + 1 : path;
    tarn_file_name name = *out = (tarn_file_name){0};
    if (!skip(&at, "part-") || !read_number(&at, &name.number) || !skip(&at, "-")) return false;
    if (strnlen(at, UUID_LENGTH) < UUID_LENGTH) return false;
    name.writer = at;
    at += UUID_LENGTH;
    if (!skip(&at, "-t1") || (skip(&at, "-s") && !read_fingerprint(&at, &name.order))) return false;
    if (skip(&at, "-b") &&
        !(read_fingerprint(&at, &name.bucketing) && skip(&at, "_") && read_number(&at, &name.bucket)))
        return false;
    if (*at == '.') *out = name;
    return *at == '.';
}

int32_t tarn_file_name_bucket(const char *path, const tarn_bucketing *bucketing) {
    tarn_file_name name;
    if (!bucketing->count || !tarn_file_name_parse(path, &name)) return -1;
    return name.bucketing == bucketing->fingerprint && name.bucket < bucketing->count ? (int32_t)name.bucket
                                                                                      : -1;
}
