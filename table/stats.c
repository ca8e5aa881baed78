/* Reading statistics. Other engines round and cut their bounds, so each is widened until it is safe. */
#include "stats.h"

#include "core/value_text.h"
#include "file_name.h"
#include "log/state.h"

/* Engines cut text to at least this many bytes unless they mark the cut. */
#define SHORTEST_CUT_BYTES 32
/* Integers below 10 to this power pass through a double unharmed. */
#define DOUBLE_DIGITS 15

struct tarn_stats_reader {
    const tarn_snapshot *snapshot;
    bool may_be_widened;
    tarn_json_parser *parser;
    tarn_stats_cache cache;
    tarn_arena text; /* raised maxima */
    const tarn_data_file *file;
    const tarn_json *json; /* of `file`; NULL if it has none */
};

tarn_status tarn_stats_reader_new(const tarn_snapshot *snapshot, tarn_budget *budget, tarn_stats_reader **out,
                                  tarn_error *err) {
    SCOPED(tarn_stats_reader_freep) tarn_stats_reader *reader = NULL;
    TRY_ALLOC(reader = tarn_object_alloc(budget, sizeof *reader), err);
    reader->snapshot = snapshot;
    reader->may_be_widened = tarn_protocol_has(snapshot->protocol, "typeWidening");
    reader->cache.text.budget = reader->text.budget = budget;
    TRY(tarn_json_parser_new(budget, &reader->parser, err));
    *out = TAKE(reader);
    return TARN_OK;
}

void tarn_stats_reader_freep(tarn_stats_reader **reader) {
    if (!*reader) return;
    tarn_json_parser_freep(&(*reader)->parser);
    tarn_stats_cache_done(&(*reader)->cache);
    tarn_arena_done(&(*reader)->text);
    tarn_object_free(TAKE(*reader));
}

/* Statistics are optional, so malformed ones count as absent. */
static tarn_status move_to(tarn_stats_reader *reader, const tarn_data_file *file, tarn_error *err) {
    if (reader->file == file) return TARN_OK;
    reader->file = NULL;
    reader->json = NULL;
    tarn_arena_reset(&reader->text);
    tarn_file_action action;
    TRY(tarn_file_set_action(&reader->snapshot->state->files, file, TARN_ADD, &reader->cache, &action, err));
    if (action.stats && tarn_json_parse_padded(reader->parser, action.stats, action.stats_length,
                                               &reader->json, err) == TARN_NO_MEMORY)
        return TARN_NO_MEMORY;
    reader->file = file;
    return TARN_OK;
}

static bool ends_with(const tarn_json *json, const char *suffix) {
    size_t length = strlen(suffix);
    return json->length >= length && memcmp(json->text + json->length - length, suffix, length) == 0;
}

/* A maximum that may have been cut stands for every text that starts with it. */
static tarn_status raise_text(tarn_stats_reader *reader, const tarn_json *json, tarn_value *max,
                              tarn_error *err) {
    static const char *const cut_marks[] = {"\x7f", "\xef\xbf\xbd", "\xf4\x8f\xbf\xbf"};
    size_t length = json->length;
    for (size_t i = 0; i < COUNT_OF(cut_marks); i++)
        if (ends_with(json, cut_marks[i])) length -= strlen(cut_marks[i]);
    if (length == json->length && length < SHORTEST_CUT_BYTES) return TARN_OK;
    char *raised;
    TRY_ALLOC(raised = tarn_arena_text(&reader->text, json->text, length), err);
    raised[length] = (char)0xff;
    max->text = tarn_string_of(raised, length + 1);
    return TARN_OK;
}

/* `direction` is -1 for a minimum and 1 for a maximum. False if the text gives no bound. */
static bool parse_bound(const tarn_stats_reader *reader, const tarn_type *type, const tarn_json *json,
                        int direction, tarn_value *out) {
    if (!json || json->kind >= TARN_JSON_ARRAY || type->id == TARN_BINARY || type->id == TARN_NULL)
        return false;
    if (type->id == TARN_STRING && json->kind != TARN_JSON_STRING) return false;
    if (type->id == TARN_DECIMAL) {
        bool rounded;
        *out = (tarn_value){0};
        if (tarn_parse_decimal(json->text, json->length, TARN_MAX_PRECISION, type->scale, &out->integer,
                               &rounded))
            return false;
        tarn_i128 size = out->integer < 0 ? -out->integer : out->integer;
        out->integer += direction * (size >= tarn_powers_of_ten[DOUBLE_DIGITS] ? (size >> 48) + 1 : rounded);
        return size + (size >> 48) + 1 < tarn_powers_of_ten[type->precision];
    }
    bool is_temporal = type->id == TARN_DATE || tarn_type_is_timestamp(type);
    if (is_temporal && json->kind != TARN_JSON_STRING) return false;
    if (tarn_value_parse(type, json->text, json->length, NULL, out) != TARN_PARSED) return false;
    if (tarn_type_is_timestamp(type) && direction > 0) {
        if (out->integer > INT64_MAX - 1000) return false;
        out->integer += 999;
    }
    float narrow;
    if (type->id == TARN_DOUBLE && reader->may_be_widened &&
        tarn_parse_float(json->text, json->length, &narrow) == TARN_PARSED)
        out->real = direction > 0 ? fmax(out->real, narrow) : fmin(out->real, narrow);
    return !tarn_type_is_floating(type) || !isnan(out->real);
}

static void partition_bounds(const tarn_vector *values, const tarn_data_file *file, tarn_bounds *out) {
    tarn_value value = tarn_vector_get(values, file->partition);
    bool is_nan = !value.is_null && tarn_type_is_floating(values->type) && isnan(value.real);
    out->has_min = out->has_max = out->exact = !value.is_null && !is_nan && (!out->has_rows || out->rows);
    out->min = out->max = value;
    out->has_null_count = !value.is_null || out->has_rows;
    out->null_count = value.is_null ? out->rows : 0;
    out->has_nan_count = !is_nan || out->has_rows;
    out->nan_count = is_nan ? out->rows : 0;
}

tarn_status tarn_stats_bounds(tarn_stats_reader *reader, const tarn_data_file *file, uint32_t column,
                              const uint32_t *fields, size_t depth, tarn_bounds *out, tarn_error *err) {
    const tarn_snapshot *snapshot = reader->snapshot;
    int64_t live_rows = tarn_data_file_live_rows(file);
    *out = (tarn_bounds){.has_rows = live_rows >= 0, .rows = (uint64_t)MAX(live_rows, 0)};
    int place = tarn_metadata_partition_place(snapshot->metadata, column);
    if (place >= 0) {
        partition_bounds(&snapshot->partitions.columns[place], file, out);
        return TARN_OK;
    }
    TRY(move_to(reader, file, err));
    const tarn_json *min = tarn_json_get(reader->json, "minValues"),
                    *max = tarn_json_get(reader->json, "maxValues");
    const tarn_json *nulls = tarn_json_get(reader->json, "nullCount");
    const tarn_type *type = snapshot->metadata->physical;
    for (size_t level = 0; level <= depth; level++) {
        const tarn_field *field = &type->fields[level ? fields[level - 1] : column];
        min = tarn_json_get(min, field->name);
        max = tarn_json_get(max, field->name);
        nulls = tarn_json_get(nulls, field->name);
        type = field->type;
    }
    if (tarn_type_is_nested(type)) return TARN_OK;

    bool tight = !tarn_data_file_deletions(file) &&
                 !tarn_json_is(tarn_json_get(reader->json, "tightBounds"), TARN_JSON_FALSE);
    int64_t null_count;
    if (tarn_json_int64(nulls, &null_count) && null_count >= 0) {
        out->has_null_count = tight || null_count == 0 || null_count == file->rows;
        out->null_count = !tight && null_count ? out->rows : (uint64_t)null_count;
    }
    out->has_min = parse_bound(reader, type, min, -1, &out->min);
    out->has_max = parse_bound(reader, type, max, 1, &out->max);
    if (out->has_max && type->id == TARN_STRING) TRY(raise_text(reader, max, &out->max, err));
    out->exact =
        tight && out->has_min && out->has_max && (tarn_type_is_integer(type) || type->id == TARN_DATE);
    /* Tarn gives no maximum where there is a NaN; other engines may. */
    tarn_file_name name;
    out->has_nan_count =
        !tarn_type_is_floating(type) || (out->has_max && tarn_file_name_parse(file->path, &name));
    return TARN_OK;
}
