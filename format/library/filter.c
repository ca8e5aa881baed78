/* Resolves the columns and filters of a read, and applies the filters. */
#include "core/value_text.h"
#include "library/reader.h"

typedef struct {
    tarn_field field; /* the top-level one, with only the way down to `type` left in it */
    const tarn_type *type;
    uint32_t depth;
} found_column;

/* A name with a dot in it comes before a path. Leaves `out->type` NULL if there is no such column. */
static tarn_status find_path(tarn_arena *arena, const tarn_type *parent, const char *path, found_column *out,
                             tarn_error *err) {
    int index = tarn_type_find_field(parent, path);
    if (index >= 0) *out = (found_column){parent->fields[index], parent->fields[index].type, 0};
    for (const char *dot = strchr(path, '.'); dot && !out->type; dot = strchr(dot + 1, '.')) {
        const char *name;
        TRY_ALLOC(name = tarn_arena_text(arena, path, (size_t)(dot - path)), err);
        index = tarn_type_find_field(parent, name);
        if (index < 0 || parent->fields[index].type->id != TARN_STRUCT) continue;
        TRY(find_path(arena, parent->fields[index].type, dot + 1, out, err));
        if (!out->type) continue;
        tarn_field outer = parent->fields[index];
        TRY_ALLOC(outer.type = tarn_type_nested(arena, TARN_STRUCT, &out->field, 1), err);
        out->field = outer;
        out->depth++;
    }
    return TARN_OK;
}

static tarn_status find_column(const tarn_reader *reader, const char *path, tarn_arena *arena,
                               found_column *out, tarn_error *err) {
    *out = (found_column){0};
    if (path) TRY(find_path(arena, tarn_parquet_metadata_of(reader->parquet)->schema, path, out, err));
    if (out->type) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "UNRESOLVED_COLUMN", "%s has no column `%s`", reader->file->path,
                     path ? path : "");
}

static tarn_status parse_operand(const tarn_filter *filter, const tarn_type *type, tarn_arena *arena,
                                 tarn_value *out, tarn_error *err) {
    const char *text = filter->value;
    size_t length = filter->length || !text ? filter->length : strlen(text);
    if (text) TRY_ALLOC(text = tarn_arena_text(arena, text, length), err);
    bool is_value =
        text && type->id != TARN_NULL && tarn_value_parse(type, text, length, NULL, out) == TARN_PARSED;
    bool is_rounded = false;
    if (is_value && type->id == TARN_DECIMAL)
        tarn_parse_decimal(text, length, type->precision, type->scale, &out->integer, &is_rounded);
    if (is_value && !is_rounded) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "CAST_INVALID_INPUT",
                     "\"%.100s\" is no %s, as the filter on `%s` needs", text ? text : "",
                     tarn_type_name(type).text, filter->column);
}

static tarn_status make_test(const tarn_filter *filter, const found_column *column, tarn_arena *arena,
                             tarn_predicate *out, tarn_error *err) {
    static const tarn_predicate tests[] = {
        [TARN_EQUAL] = {TARN_PREDICATE_COMPARE, TARN_EQ, .count = 1},
        [TARN_NOT_EQUAL] = {TARN_PREDICATE_COMPARE, TARN_NE, .count = 1},
        [TARN_LESS] = {TARN_PREDICATE_COMPARE, TARN_LT, .count = 1},
        [TARN_LESS_OR_EQUAL] = {TARN_PREDICATE_COMPARE, TARN_LE, .count = 1},
        [TARN_GREATER] = {TARN_PREDICATE_COMPARE, TARN_GT, .count = 1},
        [TARN_GREATER_OR_EQUAL] = {TARN_PREDICATE_COMPARE, TARN_GE, .count = 1},
        [TARN_STARTS_WITH] = {TARN_PREDICATE_STARTS_WITH, .count = 1},
        [TARN_IS_NULL] = {TARN_PREDICATE_IS_NULL},
        [TARN_IS_NOT_NULL] = {TARN_PREDICATE_IS_NOT_NULL},
    };
    const tarn_type *type = column->type;
    if ((size_t)filter->test >= COUNT_OF(tests) || tarn_type_is_nested(type) || type->id == TARN_INTERVAL ||
        (filter->test == TARN_STARTS_WITH && tarn_type_storage(type) != TARN_VIEWS))
        return tarn_fail(err, TARN_INVALID, "DATATYPE_MISMATCH",
                         "the filter's test does not apply to `%s`, of type %s", filter->column,
                         tarn_type_name(type).text);
    *out = tests[filter->test];
    out->type = type;
    out->depth = column->depth;
    tarn_value *operand;
    NEW(out->fields, column->depth, arena, err);
    NEW(operand, 1, arena, err);
    out->values = operand;
    return out->count ? parse_operand(filter, type, arena, operand, err) : TARN_OK;
}

tarn_status tarn_read_plan_init(tarn_read_plan *plan, tarn_reader *reader, const tarn_read_options *given,
                                tarn_arena *arena, tarn_error *err) {
    const tarn_read_options options = given ? *given : (tarn_read_options){0};
    const tarn_type *stored = tarn_parquet_metadata_of(reader->parquet)->schema;
    size_t wanted = options.columns ? options.column_count : stored->field_count;
    tarn_field *fields;
    tarn_predicate *tests;
    NEW(fields, wanted + options.filter_count, arena, err);
    NEW(tests, options.filter_count, arena, err);
    found_column found;
    for (size_t i = 0; i < wanted; i++) {
        if (options.columns) TRY(find_column(reader, options.columns[i], arena, &found, err));
        fields[i] = options.columns ? found.field : stored->fields[i];
    }
    for (size_t i = 0; i < options.filter_count; i++) {
        TRY(find_column(reader, options.filters[i].column, arena, &found, err));
        TRY(make_test(&options.filters[i], &found, arena, &tests[i], err));
        tests[i].column = (uint32_t)(wanted + i);
        fields[wanted + i] = found.field;
    }
    *plan = (tarn_read_plan){
        reader, .filters = {TARN_PREDICATE_AND, .count = options.filter_count, .children = tests}};
    TRY_ALLOC(plan->schema = tarn_type_nested(arena, TARN_STRUCT, fields, wanted), err);
    return tarn_parquet_project(reader->parquet, fields, wanted + options.filter_count, TARN_MATCH_BY_NAME,
                                arena, &plan->projection, err);
}

tarn_status tarn_filtered_start(tarn_filtered_cursor *c, const tarn_read_plan *plan, size_t row_group,
                                tarn_error *err) {
    tarn_reader *reader = plan->reader;
    c->plan = plan;
    c->scratch.budget = &reader->own.budget;
    if (!c->cursor) TRY(tarn_parquet_cursor_new(&reader->own.env, &c->cursor, err));
    const tarn_predicate *predicate = plan->filters.count ? &plan->filters : NULL;
    return tarn_parquet_cursor_start(c->cursor, reader->file, plan->projection, row_group, predicate, err);
}

/* The outcomes of comparing with the operand that pass, as bits: below, equal, above. */
static unsigned passing_outcomes(tarn_comparison comparison) {
    static const uint8_t outcomes[] = {
        [TARN_EQ] = 2, [TARN_NE] = 5, [TARN_LT] = 1, [TARN_LE] = 3, [TARN_GT] = 4, [TARN_GE] = 6};
    return outcomes[comparison];
}

static void test_entries(const tarn_vector *v, const tarn_predicate *test, uint8_t *passes) {
    tarn_storage storage = tarn_type_storage(v->type);
    if (test->kind != TARN_PREDICATE_COMPARE || (storage != TARN_I32 && storage != TARN_I64)) {
        for (size_t i = 0; i < v->entries; i++) {
            tarn_value value = tarn_vector_get(v, i);
            passes[i] = tarn_value_matches(&value, test);
        }
        return;
    }
    int64_t operand = (int64_t)test->values->integer;
    unsigned outcomes = passing_outcomes(test->comparison);
    for (size_t i = 0; i < v->entries; i++) {
        int64_t value = storage == TARN_I32 ? ((const int32_t *)v->data)[i] : ((const int64_t *)v->data)[i];
        passes[i] = (outcomes >> ((value >= operand) + (value > operand)) & 1) & !(v->nulls && v->nulls[i]);
    }
}

static tarn_status apply_test(tarn_filtered_cursor *c, const tarn_predicate *test, tarn_error *err) {
    tarn_vector v;
    TRY(tarn_filtered_read(c, test->column, &v, err));
    if (v.shape != TARN_FLAT && v.entries > c->rows)
        TRY(tarn_vector_flatten(&c->scratch, &v, c->rows, &v, err));
    tarn_vector entries = tarn_vector_entries(&v);
    for (size_t i = 0; i < test->depth; i++) entries = entries.children[0];
    entries.entries = v.shape == TARN_FLAT ? (uint32_t)c->rows : v.entries;
    uint8_t *passes;
    NEW_RAW(passes, entries.entries, &c->scratch, err);
    test_entries(&entries, test, passes);

    size_t kept = 0;
    for (uint32_t row = 0; row < c->rows; row++) {
        c->picks[kept] = c->takes_all ? row : c->picks[row];
        kept += passes[tarn_vector_entry(&v, row)];
    }
    c->takes_all &= kept == c->rows;
    c->rows = kept;
    return TARN_OK;
}

tarn_status tarn_filtered_next(tarn_filtered_cursor *c, tarn_error *err) {
    tarn_parquet_window window;
    do {
        tarn_arena_reset(&c->scratch);
        TRY(tarn_parquet_cursor_next(c->cursor, &window, err));
        c->rows = window.rows;
        c->takes_all = true;
        for (size_t i = 0; c->rows && i < c->plan->filters.count; i++)
            TRY(apply_test(c, &c->plan->filters.children[i], err));
    } while (window.rows && !c->rows);
    return TARN_OK;
}

tarn_status tarn_filtered_read(tarn_filtered_cursor *c, size_t column, tarn_vector *out, tarn_error *err) {
    return tarn_parquet_cursor_read(c->cursor, column, c->takes_all ? NULL : c->picks, c->rows, out, err);
}

tarn_status tarn_filtered_read_codes(tarn_filtered_cursor *c, size_t column, tarn_vector *out,
                                     tarn_error *err) {
    return tarn_parquet_cursor_read_codes(c->cursor, column, c->takes_all ? NULL : c->picks, c->rows, out,
                                          err);
}

void tarn_filtered_done(tarn_filtered_cursor *c) {
    tarn_parquet_cursor_freep(&c->cursor);
    tarn_arena_done(&c->scratch);
}
