/* Writing statistics that are true bounds for every reader, whether or not it widens them. */
#include <strings.h>

#include "core/value_text.h"
#include "json_format.h"
#include "stats.h"
#include "text/json_write.h"

#define DEFAULT_INDEXED_COLUMNS 32
/* Outside the years 1 to 9999, engines disagree on the text of a date. */
#define FIRST_DAY (-719162)
#define LAST_DAY 2932896

typedef enum { MINIMUM, MAXIMUM, NULL_COUNT } statistic;

static bool bound_of(const tarn_parquet_leaf_summary *leaf, statistic which, tarn_value *out) {
    const tarn_bounds *bounds = &leaf->bounds;
    if (!(which == MINIMUM ? bounds->has_min : bounds->has_max)) return false;
    *out = which == MINIMUM ? bounds->min : bounds->max;
    switch (leaf->type->id) {
    case TARN_NULL:
    case TARN_BINARY: return false;
    case TARN_STRING: return tarn_utf8_is_valid(tarn_string_data(&out->text), out->text.length);
    case TARN_FLOAT:
    case TARN_DOUBLE: return isfinite(out->real) && (which == MINIMUM || !bounds->nan_count);
    case TARN_DATE: return out->integer >= FIRST_DAY && out->integer <= LAST_DAY;
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMP_NTZ:
        if (out->integer < FIRST_DAY * TARN_MICROS_PER_DAY ||
            out->integer >= (LAST_DAY + 1) * TARN_MICROS_PER_DAY - 999)
            return false;
        out->integer = tarn_floor_div((int64_t)out->integer + (which == MAXIMUM ? 999 : 0), 1000) * 1000;
        return true;
    default: return true;
    }
}

/* Closes the objects of `before`'s structs that `leaf` is outside of, opens its own, and writes its key. */
static tarn_status write_path(const tarn_type *type, const tarn_parquet_leaf_summary *before,
                              const tarn_parquet_leaf_summary *leaf, tarn_buffer *out, tarn_error *err) {
    uint32_t shared = 0, open = before ? before->depth - 1 : 0;
    while (leaf && shared < open && before->path[shared] == leaf->path[shared]) shared++;
    for (; open > shared; open--) TRY(tarn_json_format(out, err, "}"));
    for (uint32_t level = 0; leaf && level < leaf->depth; level++) {
        const tarn_field *field = &type->fields[leaf->path[level]];
        type = field->type;
        if (level < shared) continue;
        TRY(tarn_json_key(out, field->name, err));
        if (level + 1 < leaf->depth) TRY(tarn_json_format(out, err, "{"));
    }
    return TARN_OK;
}

static tarn_status write_statistic(const tarn_metadata *metadata, const tarn_parquet_summary *summary,
                                   const bool *indexed, statistic which, tarn_buffer *out, tarn_error *err) {
    static const char *const names[] = {"minValues", "maxValues", "nullCount"};
    const tarn_parquet_leaf_summary *before = NULL;
    TRY(tarn_json_format(out, err, ",%s:{", names[which]));
    for (size_t i = 0; i < summary->leaf_count; i++) {
        const tarn_parquet_leaf_summary *leaf = &summary->leaves[i];
        tarn_value value = {.integer = leaf->bounds.null_count};
        if (!indexed[i] ||
            !(which == NULL_COUNT ? leaf->bounds.has_null_count : bound_of(leaf, which, &value)))
            continue;
        TRY(write_path(metadata->file_schema, before, leaf, out, err));
        TRY(tarn_json_write_value(out, which == NULL_COUNT ? tarn_type_of(TARN_BIGINT) : leaf->type, &value,
                                  err));
        before = leaf;
    }
    TRY(write_path(metadata->file_schema, before, NULL, out, err));
    return tarn_json_format(out, err, "}");
}

/* Naming a field of a struct selects the whole struct. */
static bool is_named(const tarn_names *names, const char *column) {
    size_t length = strlen(column);
    for (size_t i = 0; i < names->count; i++)
        if (strncasecmp(names->items[i], column, length) == 0 &&
            (!names->items[i][length] || names->items[i][length] == '.'))
            return true;
    return false;
}

tarn_status tarn_stats_write(const tarn_metadata *metadata, const tarn_parquet_summary *summary,
                             tarn_buffer *out, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = out->budget};
    const char *named = tarn_properties_get(&metadata->properties, "delta.dataSkippingStatsColumns");
    int64_t limit = tarn_properties_integer(&metadata->properties, "delta.dataSkippingNumIndexedCols",
                                            DEFAULT_INDEXED_COLUMNS);
    tarn_names names;
    bool *indexed;
    TRY(tarn_names_parse(&arena, named, &names, err));
    NEW(indexed, summary->leaf_count, &arena, err);
    for (size_t i = 0; i < summary->leaf_count; i++) {
        uint32_t stored = summary->leaves[i].path[0];
        if (stored >= metadata->file_columns.count) continue;
        const char *column = metadata->schema->fields[metadata->file_columns.items[stored]].name;
        indexed[i] = named ? is_named(&names, column) : limit < 0 || (int64_t)i < limit;
    }
    TRY(tarn_json_format(out, err, "{\"numRecords\":%" PRId64, (int64_t)summary->rows));
    for (statistic which = MINIMUM; which <= NULL_COUNT; which++)
        TRY(write_statistic(metadata, summary, indexed, which, out, err));
    return tarn_json_format(out, err, "}");
}
