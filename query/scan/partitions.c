/* Partition columns from Hive-style folder names. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "core/value_text.h"
#include "scan/files.h"

#define NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"
#define DOUBLE_DIGITS 15 /* any decimal number of this many digits survives as a double */

typedef struct {
    const char *name, *value; /* a NULL value is null */
} folder_name;

typedef TARN_LIST(folder_name) folder_names;

static char *unescape(tarn_arena *arena, const char *text, size_t length) {
    char *out = tarn_arena_bytes(arena, length + 1), *to = out;
    if (!out) return NULL;
    for (size_t i = 0; i < length; i++) {
        bool is_escape = text[i] == '%' && i + 2 < length && isxdigit((uint8_t)text[i + 1]) &&
                         isxdigit((uint8_t)text[i + 2]);
        char byte = is_escape ? (char)strtol((char[]){text[i + 1], text[i + 2], 0}, NULL, 16) : 0;
        *to++ = byte ? byte : text[i];
        if (byte) i += 2;
    }
    *to = 0;
    return out;
}

static tarn_status split_folders(tarn_query *q, const tarn_listed_file *file, folder_names *out) {
    for (const char *at = file->path + file->root_length, *end; (end = strchr(at, '/')); at = end + 1) {
        const char *equals = memchr(at, '=', (size_t)(end - at));
        if (!equals || equals == at) continue;
        folder_name folder = {unescape(&q->arena, at, (size_t)(equals - at)),
                              unescape(&q->arena, equals + 1, (size_t)(end - equals - 1))};
        TRY_ALLOC(folder.name && folder.value, q->err);
        if (!*folder.value || !strcmp(folder.value, NULL_PARTITION)) folder.value = NULL;
        PUSH(*out, &q->arena, q->err, folder);
    }
    return TARN_OK;
}

static tarn_status check_names(tarn_query *q, const tarn_file_list *files, const folder_names *folders) {
    for (size_t i = 0; i < folders[0].count; i++)
        for (size_t j = 0; j < i; j++)
            if (!strcasecmp(folders[0].items[i].name, folders[0].items[j].name))
                return tarn_fail(q->err, TARN_INVALID, "COLUMN_ALREADY_EXISTS",
                                 "the partition column `%s` comes twice in %s", folders[0].items[i].name,
                                 files->items[0].path);
    for (size_t file = 1; file < files->count; file++) {
        bool same = folders[file].count == folders[0].count;
        for (size_t i = 0; same && i < folders[0].count; i++)
            same = !strcasecmp(folders[file].items[i].name, folders[0].items[i].name);
        if (!same)
            return tarn_fail(q->err, TARN_INVALID, "CONFLICTING_PARTITION_COLUMN_NAMES",
                             "%s and %s are not under the same partition columns", files->items[0].path,
                             files->items[file].path);
    }
    return TARN_OK;
}

/* The types that can hold a value without losing how it was written: `007` is no number. */
enum {
    FITS_INT = 1,
    FITS_BIGINT = 2,
    FITS_DECIMAL = 4,
    FITS_DOUBLE = 8,
    FITS_DOUBLE_AT_SCALE = 16, /* `1.50`, if all values have as many decimals */
    FITS_DATE = 32,
    FITS_TIMESTAMP = 64,
};

static bool has_shape(const char *text, const char *shape) {
    for (; *shape; text++, shape++)
        if (*shape == '0' ? !isdigit((uint8_t)*text) : *text != *shape) return false;
    return true;
}

static unsigned time_fits(const char *text, size_t length) {
    tarn_timestamp_parts parts;
    if (!has_shape(text, "0000-00-00") || tarn_parse_timestamp_parts(text, length, &parts) != TARN_PARSED)
        return 0;
    if (length == 10) return FITS_DATE | FITS_TIMESTAMP;
    return has_shape(text + 10, " 00:00:00") && !parts.has_offset && !parts.zone_name &&
                   parts.nanos % 1000 == 0
               ? FITS_TIMESTAMP
               : 0;
}

static unsigned number_fits(const char *text, size_t length, size_t *digits, size_t *scale) {
    const char *start = text + (*text == '-');
    *digits = strspn(start, "0123456789");
    *scale = start[*digits] == '.' ? strspn(start + *digits + 1, "0123456789") : 0;
    bool is_plain = *digits && (*start != '0' || *digits == 1) && !start[*digits + (*scale ? *scale + 1 : 0)];
    unsigned fits = 0;
    if (is_plain && !*scale && strcmp(text, "-0") != 0) {
        int64_t integer;
        if (tarn_parse_integer(text, length, &integer) == TARN_PARSED)
            fits |= FITS_BIGINT | (integer == (int32_t)integer ? FITS_INT : 0);
        return fits | (*digits <= TARN_MAX_PRECISION ? FITS_DECIMAL : 0) |
               (*digits <= DOUBLE_DIGITS ? FITS_DOUBLE : 0);
    }
    if (is_plain && *scale && *digits + *scale <= DOUBLE_DIGITS)
        fits = FITS_DOUBLE_AT_SCALE | (text[length - 1] != '0' ? FITS_DOUBLE : 0);
    double real;
    char written[TARN_VALUE_TEXT_BYTES];
    if (tarn_parse_double(text, length, &real) == TARN_PARSED &&
        tarn_format_double(real, TARN_TEXT_CAST, written) == length && !memcmp(written, text, length))
        fits |= FITS_DOUBLE;
    return fits;
}

static const tarn_type *infer_type(const folder_names *folders, size_t file_count, size_t column) {
    unsigned fits = ~0u;
    size_t most_digits = 0, first_scale = SIZE_MAX;
    for (size_t file = 0; file < file_count && fits; file++) {
        const char *text = folders[file].items[column].value;
        if (!text) continue;
        size_t digits, scale;
        fits &= number_fits(text, strlen(text), &digits, &scale) | time_fits(text, strlen(text));
        most_digits = MAX(most_digits, digits);
        if (first_scale == SIZE_MAX) first_scale = scale;
        if (scale != first_scale) fits &= ~(unsigned)FITS_DOUBLE_AT_SCALE;
    }
    if (!fits || first_scale == SIZE_MAX) return tarn_type_of(TARN_STRING);
    if (fits & FITS_BIGINT) return tarn_type_of(fits & FITS_INT ? TARN_INT : TARN_BIGINT);
    if (fits & FITS_DECIMAL) return tarn_type_decimal((int)most_digits, 0);
    if (fits & FITS_TIMESTAMP) return tarn_type_of(fits & FITS_DATE ? TARN_DATE : TARN_TIMESTAMP);
    return tarn_type_of(TARN_DOUBLE);
}

static tarn_status parse_values(tarn_query *q, const tarn_file_list *files, const folder_names *folders,
                                size_t column, const tarn_field *field, tarn_vector *out) {
    SCOPED(tarn_zones_done)
    tarn_zones zones = {.session = q->settings->time_zone, .arena.budget = q->env.budget};
    if (tarn_type_is_nested(field->type))
        return tarn_fail(q->err, TARN_INVALID, "INVALID_PARTITION_COLUMN_DATA_TYPE",
                         "the partition column `%s` cannot be %s", field->name,
                         tarn_type_name(field->type).text);
    TRY(tarn_vector_alloc(&q->arena, field->type, files->count, out, q->err));
    for (size_t file = 0; file < files->count; file++) {
        const char *text = folders[file].items[column].value;
        tarn_value value = {.is_null = !text};
        tarn_parse_result result =
            text ? tarn_value_parse(field->type, text, strlen(text), &zones, &value) : TARN_PARSED;
        TRY_ALLOC(result != TARN_PARSE_NO_MEMORY, q->err);
        if (result != TARN_PARSED)
            return tarn_fail(q->err, TARN_INVALID, "INVALID_PARTITION_VALUE",
                             "'%s' is not a valid %s for the partition column `%s`; in %s", text,
                             tarn_type_name(field->type).text, field->name, files->items[file].path);
        if (value.is_null) TRY(tarn_vector_allow_nulls(&q->arena, out, q->err));
        tarn_vector_set(out, file, &value);
    }
    return TARN_OK;
}

tarn_status tarn_discover_partitions(tarn_query *q, const tarn_file_list *files, const tarn_type *declared,
                                     tarn_partitions *out) {
    folder_names *folders;
    NEW(folders, files->count + 1, &q->arena, q->err);
    for (size_t file = 0; file < files->count; file++)
        TRY(split_folders(q, &files->items[file], &folders[file]));
    TRY(check_names(q, files, folders));

    size_t count = folders[0].count;
    tarn_field *fields;
    out->values = (tarn_batch){.rows = files->count, .column_count = count};
    NEW(fields, count, &q->arena, q->err);
    NEW(out->values.columns, count, &q->arena, q->err);
    for (size_t i = 0; i < count; i++) {
        fields[i].name = folders[0].items[i].name;
        int namesake = declared ? tarn_type_find_field(declared, fields[i].name) : -1;
        fields[i].type =
            namesake >= 0 ? declared->fields[namesake].type : infer_type(folders, files->count, i);
        TRY(parse_values(q, files, folders, i, &fields[i], &out->values.columns[i]));
    }
    TRY_ALLOC(out->schema = tarn_type_nested(&q->arena, TARN_STRUCT, fields, count), q->err);
    return TARN_OK;
}
