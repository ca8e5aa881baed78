#include "functions/json/json.h"

static tarn_status set_options(tarn_format_state *state, const tarn_vector *map, tarn_error *err) {
    tarn_range range = ((const tarn_range *)map->data)[0];
    for (size_t i = range.offset; !tarn_vector_is_null(map, 0) && i < range.offset + range.length; i++) {
        const char *texts[2];
        for (size_t side = 0; side < 2; side++) {
            tarn_value value = tarn_vector_get(&map->children[side], i);
            TRY_ALLOC(texts[side] = tarn_arena_text(&state->arena, tarn_string_data(&value.text),
                                                    value.is_null ? 0 : value.text.length),
                      err);
        }
        TRY(tarn_text_options_set(&state->options, (tarn_text_option){texts[0], texts[1]}, &state->arena,
                                  err));
    }
    return TARN_OK;
}

tarn_status tarn_format_state_init(tarn_format_state *state, const tarn_query *q, const tarn_expr *call,
                                   tarn_text_format format, bool for_writing, tarn_error *err) {
    tarn_budget *budget = q->env.budget;
    *state = (tarn_format_state){.arena.budget = budget,
                                 .scratch.budget = budget,
                                 .mended.budget = budget,
                                 .options = tarn_text_options_default(format, false, q->settings->time_zone),
                                 .tokens = tarn_csv_tokens_new(budget)};
    state->options.for_function = true;
    state->options.for_writing = state->options.trim_start = state->options.trim_end = for_writing;
    const tarn_expr *last = call->args[call->arg_count - 1];
    if (call->arg_count > 1 && last->type->id == TARN_MAP) TRY(set_options(state, last->constant, err));
    if (state->options.drop_bad_rows)
        return tarn_fail(err, TARN_INVALID, "PARSE_MODE_UNSUPPORTED",
                         "the mode of `%s` must be PERMISSIVE or FAILFAST", call->call.function->name);
    const char *separator = state->options.separator ? state->options.separator : ",";
    state->dialect = tarn_csv_dialect_of(&state->options, separator, strlen(separator));
    state->cells = tarn_cell_reader_new(&state->options, &state->scratch);
    return tarn_json_parser_new(budget, &state->parser, err);
}

void tarn_format_state_done(tarn_format_state *state) {
    tarn_json_parser_freep(&state->parser);
    tarn_cell_reader_done(&state->cells);
    tarn_csv_tokens_done(&state->tokens);
    tarn_buffer_done(&state->mended);
    tarn_arena_done(&state->scratch);
    tarn_arena_done(&state->arena);
}

tarn_status tarn_format_prepare(tarn_call *c) {
    return tarn_format_state_init(c->state, c->query, c->expr, (tarn_text_format)c->option, false, c->err);
}

void tarn_format_release(void *state) {
    tarn_format_state_done(state);
}

tarn_status tarn_fold_options(tarn_query *q, tarn_expr *call, size_t index) {
    if (index >= call->arg_count) return TARN_OK;
    const tarn_type *type = call->args[index]->type, *string = tarn_type_of(TARN_STRING);
    if (type->id != TARN_MAP)
        return tarn_query_fail(q, call->position, "INVALID_OPTIONS.NON_MAP_FUNCTION",
                               "options are written map('name', 'value', ...)");
    for (size_t side = 0; side < 2; side++)
        if (type->fields[side].type->id != TARN_STRING && type->fields[side].type->id != TARN_NULL)
            return tarn_query_fail(q, call->position, "INVALID_OPTIONS.NON_STRING_TYPE",
                                   "the names and values of options must be strings");
    TRY_ALLOC(type = tarn_type_map(&q->arena, string, string), q->err);
    TRY(tarn_cast(q, &call->args[index], type, TARN_CAST_ANSI));
    return tarn_arg_fold(q, call, index, "map", NULL);
}

/* Copies the string at `*at`, in double quotes and with its control characters escaped. */
static tarn_status mend_string(tarn_text text, size_t *at, tarn_buffer *out, tarn_error *err) {
    char quote = text.data[*at];
    TRY(tarn_buffer_append_text(out, "\"", err));
    for (++*at; *at < text.length && text.data[*at] != quote; ++*at) {
        const char *byte = text.data + *at;
        bool escaped = *byte == '\\' && *at + 1 < text.length;
        *at += escaped;
        if (escaped && byte[1] == '\'')
            TRY(tarn_buffer_append_text(out, "'", err));
        else if (*byte == '"' || (uint8_t)*byte < ' ')
            TRY(tarn_buffer_printf(out, err, "\\u%04x", *byte));
        else
            TRY(tarn_buffer_append(out, byte, 1 + escaped, err));
    }
    return tarn_buffer_append_text(out, *at < text.length ? "\"" : "", err);
}

static tarn_status mend(tarn_text text, tarn_buffer *out, tarn_error *err) {
    out->size = 0;
    TRY(tarn_buffer_reserve(out, text.length, err));
    for (size_t at = 0, depth = 0; at < text.length; at++) {
        char byte = text.data[at];
        bool quote = byte == '"' || byte == '\'', closes = byte == '}' || byte == ']';
        TRY(quote ? mend_string(text, &at, out, err) : tarn_buffer_append(out, &byte, 1, err));
        depth += (byte == '{' || byte == '[') - (closes && depth);
        if (!depth && (quote || closes)) break;
    }
    return TARN_OK;
}

tarn_status tarn_parse_spark_json(tarn_format_state *state, tarn_text text, const tarn_json **out,
                                  tarn_error *err) {
    tarn_status status = tarn_json_parse_padded(state->parser, text.data, text.length, out, err);
    if (status != TARN_INVALID) return status;
    TRY(mend(text, &state->mended, err));
    status =
        tarn_json_parse_padded(state->parser, (const char *)state->mended.data, state->mended.size, out, err);
    if (status) *out = NULL;
    return status == TARN_INVALID ? TARN_OK : status;
}
