/* Typed values from JSON and CSV text, and the schemas that such text suggests. */
#include "core/value_text_scan.h"
#include "functions/json/json.h"
#include "sql/parser.h"

static tarn_status resolve_from(tarn_query *q, tarn_expr **call_pointer) {
    tarn_expr *call = *call_pointer;
    tarn_value schema;
    const char *text;
    const tarn_type *type;
    TRY(tarn_arg_expect(q, call, 0, "string"));
    TRY(tarn_arg_fold(q, call, 1, "string", &schema));
    TRY(tarn_fold_options(q, call, 2));
    if (schema.is_null)
        return tarn_query_fail(q, call->position, "INVALID_SCHEMA.NON_STRING_LITERAL",
                               "the schema cannot be NULL");
    TRY_ALLOC(text = tarn_arena_text(&q->arena, tarn_string_data(&schema.text), schema.text.length), q->err);
    TRY(tarn_parse_schema(q, text, &type));
    bool csv = ((const tarn_overload *)call->call.function->implementation)->option == TARN_TEXT_CSV;
    if (csv ? type->id != TARN_STRUCT : !tarn_type_is_nested(type))
        return tarn_query_fail(q, call->position,
                               csv ? "INVALID_SCHEMA.NON_STRUCT_TYPE"
                                   : "DATATYPE_MISMATCH.INVALID_JSON_SCHEMA",
                               "the schema must be a struct%s, not %s", csv ? "" : ", an array or a map",
                               tarn_type_name(type).text);
    for (size_t i = 0; csv && i < type->field_count; i++)
        if (tarn_type_is_nested(type->fields[i].type))
            return tarn_query_fail(q, call->position, "UNSUPPORTED_DATATYPE", "CSV cannot hold %s",
                                   tarn_type_name(type->fields[i].type).text);
    tarn_call_choose(q, call, 0, type);
    return TARN_OK;
}

static tarn_status prepare_from(tarn_call *c) {
    tarn_format_state *state = c->state;
    TRY(tarn_format_prepare(c));
    TRY(tarn_text_field_new(&state->arena, c->expr->type, true, true, &state->root, c->err));
    return tarn_text_field_decide(&state->arena, state->root, &state->options, ',', c->err);
}

static tarn_status malformed(tarn_call *c, tarn_text text) {
    if (!((const tarn_format_state *)c->state)->options.fails_fast) return TARN_OK;
    return tarn_fail(c->err, TARN_INVALID, "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
                     "'%s' does not fit the schema %s", tarn_excerpt_of(text.data, text.length).text,
                     tarn_type_name(c->expr->type).text);
}

/* Text that does not fit gives a struct of nulls, or a null array or map. A lone object is an array of
 * one. */
static tarn_status append_json(tarn_call *c, tarn_text text, tarn_column *out) {
    tarn_format_state *state = c->state;
    const tarn_type *type = out->type;
    tarn_scanner trimmed = tarn_scanner_trimmed(text.data, text.length);
    if (trimmed.at == trimmed.end) return tarn_column_append_nulls(out, 1, c->err);
    tarn_json_converter converter = {&state->cells, c->err};
    const tarn_json *root;
    TRY(tarn_parse_spark_json(state, text, &root, c->err));
    bool is_object = tarn_json_is(root, TARN_JSON_OBJECT);
    if (type->id == TARN_STRUCT) {
        TRY(tarn_json_convert_members(&converter, state->root, is_object ? root : NULL, NULL, out->rows,
                                      out->children));
        TRY(tarn_column_end_nested(out, c->err));
        if (!is_object) root = NULL;
    } else if (is_object && type->id == TARN_ARRAY && type->fields[0].type->id == TARN_STRUCT) {
        TRY(tarn_json_convert(&converter, state->root->children.items[0], root, out->children));
        TRY(tarn_column_end_nested(out, c->err));
    } else {
        TRY(root ? tarn_json_convert(&converter, state->root, root, out)
                 : tarn_column_append_nulls(out, 1, c->err));
    }
    return !root || converter.problem ? malformed(c, text) : TARN_OK;
}

/* The first record of the text, which is copied to `state->mended`. */
static tarn_status split_csv(tarn_format_state *state, tarn_text text, tarn_isa isa, tarn_csv_record *out,
                             tarn_error *err) {
    state->mended.size = 0;
    TRY(tarn_buffer_append(&state->mended, text.data, text.length, err));
    TRY(tarn_buffer_append_text(&state->mended, "\n", err));
    TRY(tarn_csv_tokenize(&state->dialect, (const char *)state->mended.data, state->mended.size, isa,
                          &state->tokens, err));
    *out = tarn_csv_record_at(&state->tokens, 0);
    return TARN_OK;
}

static tarn_status csv_cell(tarn_format_state *state, tarn_csv_record record, size_t index,
                            tarn_csv_field *out, tarn_error *err) {
    *out = index < record.field_count
               ? tarn_csv_raw_field(&state->dialect, (const char *)state->mended.data, record.ends, index)
               : (tarn_csv_field){""};
    TRY_ALLOC(tarn_csv_read_field(&state->dialect, &state->options, &state->scratch, out), err);
    return TARN_OK;
}

static tarn_status append_csv(tarn_call *c, tarn_text text, tarn_column *out) {
    tarn_format_state *state = c->state;
    tarn_csv_record record;
    TRY(split_csv(state, text, c->query->env.isa, &record, c->err));
    bool fits = record.field_count == out->type->field_count;
    for (size_t i = 0; i < out->type->field_count; i++) {
        tarn_csv_field cell;
        tarn_value value = {.is_null = true};
        TRY(csv_cell(state, record, i, &cell, c->err));
        tarn_cell_result result =
            cell.text ? tarn_cell_convert(&state->cells, &state->root->children.items[i]->format, cell.text,
                                          cell.length, &value)
                      : TARN_CELL_FITS;
        if (result == TARN_CELL_NO_MEMORY) return tarn_fail_memory(c->err);
        fits &= !result;
        value.is_null |= result != TARN_CELL_FITS;
        TRY(tarn_column_append_value(&out->children[i], &value, c->err));
    }
    TRY(tarn_column_end_nested(out, c->err));
    return fits ? TARN_OK : malformed(c, text);
}

static tarn_status from_text(tarn_call *c) {
    tarn_column *out;
    TRY(tarn_result_builder(c, &out));
    for (size_t row = 0; row < c->rows; row++) {
        tarn_arena_reset(&((tarn_format_state *)c->state)->scratch);
        if (tarn_result_is_null(c, row))
            TRY(tarn_column_append_nulls(out, 1, c->err));
        else
            TRY((c->option == TARN_TEXT_CSV ? append_csv : append_json)(c, tarn_arg_text(c, 0, row), out));
    }
    return TARN_OK;
}

/* ---- Schemas ---- */

static tarn_status write_name(const char *name, tarn_buffer *out, tarn_error *err) {
    bool plain = *name && !tarn_is_digit(*name);
    for (const char *at = name; *at; at++) plain &= tarn_is_letter(*at) || tarn_is_digit(*at) || *at == '_';
    if (plain) return tarn_buffer_append_text(out, name, err);
    TRY(tarn_buffer_append_text(out, "`", err));
    for (const char *at = name; *at; at++)
        TRY(*at == '`' ? tarn_buffer_append_text(out, "``", err) : tarn_buffer_append(out, at, 1, err));
    return tarn_buffer_append_text(out, "`", err);
}

static bool is_empty_object(const tarn_text_field *field) {
    return field->has_object && field->format.unknown;
}

/* Numbers get Spark's types here, not the ones that would keep every digit. */
static tarn_status write_flat_type(const tarn_text_field *field, tarn_buffer *out, tarn_error *err) {
    const tarn_number_range *range = &field->evidence.ranges[0];
    bool is_number = field->evidence.seen && !(field->evidence.ruled_out & TARN_CELL_NUMBER) &&
                     !field->has_object && !field->has_array;
    if (is_number && (range->fractional || range->whole_digits > TARN_MAX_PRECISION))
        return tarn_buffer_append_text(out, "DOUBLE", err);
    if (is_number && range->beyond_bigint)
        return tarn_buffer_printf(out, err, "DECIMAL(%d,0)", range->whole_digits);
    tarn_type_label label = tarn_type_name(field->format.type);
    for (char *at = label.text; *at; at++) *at = tarn_is_letter(*at) ? (char)(*at & ~0x20) : *at;
    return tarn_buffer_append_text(out, label.text, err);
}

static tarn_status write_type(const tarn_text_field *field, tarn_buffer *out, tarn_error *err) {
    bool array = field->format.type->id == TARN_ARRAY;
    if (!tarn_type_is_nested(field->format.type) && !is_empty_object(field))
        return write_flat_type(field, out, err);
    TRY(tarn_buffer_append_text(out, array ? "ARRAY<" : "STRUCT<", err));
    for (size_t i = 0, written = 0; i < field->children.count; i++) {
        const tarn_text_field *child = field->children.items[i];
        if (!array && is_empty_object(child)) continue;
        if (written++) TRY(tarn_buffer_append_text(out, ", ", err));
        if (!array) TRY(write_name(child->name, out, err));
        if (!array) TRY(tarn_buffer_append_text(out, ": ", err));
        TRY(write_type(child, out, err));
    }
    return tarn_buffer_append_text(out, ">", err);
}

/* The sample's tree becomes the one child of `state->root`. */
static tarn_status observe_sample(tarn_query *q, tarn_format_state *state, tarn_text text) {
    size_t place;
    TRY(tarn_text_field_new(&state->arena, NULL, false, true, &state->root, q->err));
    TRY(tarn_text_field_child(&state->arena, state->root, NULL, "", 0, &place, q->err));
    tarn_text_field *top = state->root->children.items[0];
    if (state->options.format == TARN_TEXT_JSON) {
        const tarn_json *node;
        TRY(tarn_parse_spark_json(state, text, &node, q->err));
        if (!node) return TARN_INVALID; /* with the parser's message */
        return tarn_json_observe(&(tarn_json_observer){&state->cells, &state->arena, .err = q->err}, top,
                                 node);
    }
    tarn_csv_record record;
    TRY(split_csv(state, text, q->env.isa, &record, q->err));
    top->has_object = true;
    for (size_t i = 0; i < record.field_count; i++) {
        const char *name = tarn_arena_printf(&state->arena, "_c%zu", i);
        tarn_csv_field cell;
        TRY_ALLOC(name, q->err);
        TRY(tarn_text_field_child(&state->arena, top, NULL, name, strlen(name), &place, q->err));
        TRY(csv_cell(state, record, i, &cell, q->err));
        if (cell.text)
            tarn_evidence_add(&top->children.items[i]->evidence, &state->cells, TARN_CELL_ANY, cell.text,
                              cell.length);
    }
    return TARN_OK;
}

static tarn_status resolve_schema(tarn_query *q, tarn_expr **call, tarn_text_format format) {
    SCOPED(tarn_format_state_done) tarn_format_state state = {0};
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    tarn_value sample;
    TRY(tarn_arg_fold(q, *call, 0, "string", &sample));
    TRY(tarn_fold_options(q, *call, 1));
    if (sample.is_null)
        return tarn_query_fail(q, (*call)->position, "DATATYPE_MISMATCH.UNEXPECTED_NULL",
                               "the sample cannot be NULL");
    TRY(tarn_format_state_init(&state, q, *call, format, false, q->err));
    TRY(observe_sample(q, &state, tarn_text_of((*call)->args[0]->constant->data)));
    TRY(tarn_text_field_decide(&state.arena, state.root, &state.options, ',', q->err));
    TRY(write_type(state.root->children.items[0], &text, q->err));
    TRY_ALLOC(*call = tarn_expr_string(q, (const char *)text.data, text.size), q->err);
    return TARN_OK;
}

static tarn_status resolve_json_schema(tarn_query *q, tarn_expr **call) {
    return resolve_schema(q, call, TARN_TEXT_JSON);
}

static tarn_status resolve_csv_schema(tarn_query *q, tarn_expr **call) {
    return resolve_schema(q, call, TARN_TEXT_CSV);
}

const tarn_function tarn_text_parsing_functions[] = {
    TARN_RESOLVED("from_json", 2, 3, TARN_STRICT, resolve_from, "from_json(json, schema[, options])",
                  "The struct, array or map that JSON text holds; what does not fit is NULL.",
                  {.kernels = {from_text}, TARN_FORMAT_STATE(TARN_TEXT_JSON, prepare_from)}),
    TARN_RESOLVED("from_csv", 2, 3, TARN_STRICT, resolve_from, "from_csv(line, schema[, options])",
                  "The struct that a line of CSV holds; what does not fit is NULL.",
                  {.kernels = {from_text}, TARN_FORMAT_STATE(TARN_TEXT_CSV, prepare_from)}),
    TARN_REWRITTEN("schema_of_json", 1, 2, resolve_json_schema, "schema_of_json(json[, options])",
                   "The schema of a sample of JSON."),
    TARN_REWRITTEN("schema_of_csv", 1, 2, resolve_csv_schema, "schema_of_csv(line[, options])",
                   "The schema of a line of CSV."),
    {0},
};
