/* Functions that look into JSON text without a schema. */
#include "core/value_text_scan.h"
#include "functions/json/json.h"

typedef struct {
    enum { END, KEY, INDEX, EVERY, MALFORMED } kind;
    tarn_text key;
    int32_t index;
} path_step;

/* .name, ['name'], [3] or [*] */
static path_step next_step(tarn_scanner *path) {
    path_step step = {KEY};
    if (path->at == path->end) return (path_step){END};
    if (tarn_scan_text(path, "[*]")) return (path_step){EVERY};
    bool dotted = tarn_scan_char(path, '.');
    if (!dotted && !tarn_scan_text(path, "['")) {
        bool valid = tarn_scan_char(path, '[') && tarn_scan_digits(path, 1, 9, &step.index) &&
                     tarn_scan_char(path, ']');
        step.kind = valid ? INDEX : MALFORMED;
        return step;
    }
    step.key.data = path->at;
    while (path->at < path->end && !memchr(dotted ? ".[" : "'?", *path->at, 2)) path->at++;
    step.key.length = (size_t)(path->at - step.key.data);
    return step.key.length && (dotted || tarn_scan_text(path, "']")) ? step : (path_step){MALFORMED};
}

static bool starts_with_every(tarn_scanner path) {
    return tarn_scan_text(&path, "[*]");
}

/* How a match is written: a string bare or in quotes, an array whole or as its elements. */
typedef enum { RAW, QUOTED, FLATTENED } match_style;

static tarn_status start_value(tarn_call *c) {
    return tarn_buffer_append_text(&c->text, c->text.size && c->text.data[c->text.size - 1] != '[' ? "," : "",
                                   c->err);
}

static tarn_status follow(tarn_call *c, const tarn_json *node, tarn_scanner path, match_style style,
                          size_t *matches);

/* Spark drops the brackets around a lone match of the outermost wildcard. */
static tarn_status follow_every(tarn_call *c, const tarn_json *array, tarn_scanner path, match_style style,
                                size_t *matches) {
    bool doubled = tarn_scan_text(&path, "[*]"), unwraps = !doubled && style != QUOTED;
    size_t before = c->text.size, found = 0;
    TRY(start_value(c));
    size_t bracket = c->text.size;
    TRY(tarn_buffer_append_text(&c->text, "[", c->err));
    TARN_JSON_EACH(element, array) {
        size_t inner = 0;
        TRY(follow(c, element, path, doubled || style == FLATTENED ? FLATTENED : QUOTED, &inner));
        found += inner > 0;
    }
    *matches += found > 0;
    if (!unwraps || found > 1) return tarn_buffer_append_text(&c->text, "]", c->err);
    memmove(c->text.data + bracket, c->text.data + bracket + 1, c->text.size - bracket - 1);
    c->text.size = found ? c->text.size - 1 : before;
    return TARN_OK;
}

static tarn_status write_match(tarn_call *c, const tarn_json *node, match_style style, size_t *matches) {
    if (node->kind == TARN_JSON_ARRAY && style == FLATTENED) {
        TARN_JSON_EACH(element, node) TRY(write_match(c, element, style, matches));
        return TARN_OK;
    }
    ++*matches;
    if (node->kind == TARN_JSON_STRING && style == RAW)
        return tarn_buffer_append(&c->text, node->text, node->length, c->err);
    TRY(start_value(c));
    return tarn_json_write_compact(&c->text, node, true, c->err);
}

/* Appends what `path` leads to from `node` to `c->text`. */
static tarn_status follow(tarn_call *c, const tarn_json *node, tarn_scanner path, match_style style,
                          size_t *matches) {
    path_step step = next_step(&path);
    if (step.kind == END) return write_match(c, node, style, matches);
    if (step.kind == MALFORMED || node->kind != (step.kind == KEY ? TARN_JSON_OBJECT : TARN_JSON_ARRAY))
        return TARN_OK;
    if (step.kind == EVERY) return follow_every(c, node, path, style, matches);
    TARN_JSON_EACH(child, node) {
        if (step.kind == INDEX) {
            if (step.index-- == 0)
                return follow(c, child, path, starts_with_every(path) ? QUOTED : style, matches);
        } else if (child->kind != TARN_JSON_NULL &&
                   tarn_text_equal(step.key, (tarn_text){child->key, child->key_length})) {
            TRY(follow(c, child, path, style, matches));
            if (*matches) break;
        }
    }
    return TARN_OK;
}

static tarn_status get_json_object(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 1, row);
    tarn_scanner path = {text.data, text.data + text.length};
    const tarn_json *root;
    size_t matches = 0;
    TRY(tarn_parse_spark_json(c->state, tarn_arg_text(c, 0, row), &root, c->err));
    if (root && tarn_scan_char(&path, '$')) TRY(follow(c, root, path, RAW, &matches));
    return matches ? tarn_return_buffer(c, row) : tarn_return_null(c, row);
}

static tarn_status array_length(tarn_call *c, size_t row) {
    const tarn_json *root;
    TRY(tarn_parse_spark_json(c->state, tarn_arg_text(c, 0, row), &root, c->err));
    return tarn_json_is(root, TARN_JSON_ARRAY) ? tarn_return(int32_t, c, row, (int32_t)root->count)
                                               : tarn_return_null(c, row);
}

static tarn_status object_keys(tarn_call *c, size_t row) {
    const tarn_json *root;
    TRY(tarn_parse_spark_json(c->state, tarn_arg_text(c, 0, row), &root, c->err));
    if (!tarn_json_is(root, TARN_JSON_OBJECT)) return tarn_return_null(c, row);
    TARN_JSON_EACH(member, root) TRY(tarn_return_element(c, row, member->key, member->key_length));
    return TARN_OK;
}

#define JSON_STATE TARN_FORMAT_STATE(TARN_TEXT_JSON, tarn_format_prepare)

static tarn_status append_member(tarn_call *c, const tarn_json *object, tarn_text key, tarn_column *out) {
    size_t matches = 0;
    TARN_JSON_EACH(member, object) {
        if (member->kind == TARN_JSON_NULL ||
            !tarn_text_equal(key, (tarn_text){member->key, member->key_length}))
            continue;
        c->text.size = 0;
        TRY(write_match(c, member, RAW, &matches));
    }
    if (!matches) return tarn_column_append_nulls(out, 1, c->err);
    return tarn_column_append_value(out, &(tarn_value){.text = tarn_string_of(c->text.data, c->text.size)},
                                    c->err);
}

/* For each row, an array of one struct with the named members. */
static tarn_status members(tarn_call *c) {
    tarn_column *out;
    TRY(tarn_result_builder(c, &out));
    for (size_t row = 0; row < c->rows; row++) {
        const tarn_json *root = NULL;
        if (!tarn_arg_is_null(c, 0, row))
            TRY(tarn_parse_spark_json(c->state, tarn_arg_text(c, 0, row), &root, c->err));
        for (size_t i = 1; i < c->arg_count; i++) {
            bool possible = tarn_json_is(root, TARN_JSON_OBJECT) && !tarn_arg_is_null(c, i, row);
            TRY(append_member(c, possible ? root : NULL, tarn_arg_text(c, i, row),
                              &out->children->children[i - 1]));
        }
        TRY(tarn_column_end_nested(out->children, c->err));
        TRY(tarn_column_end_nested(out, c->err));
    }
    return TARN_OK;
}

static const tarn_function as_array =
    TARN_FUNCTION("json_tuple", TARN_FUNCTION_INFALLIBLE, "", "",
                  {"string, string...", "string", .kernels = {members}, JSON_STATE});

static tarn_status resolve_tuple(tarn_query *q, tarn_expr **call) {
    TRY(tarn_call_replace(q, call, &as_array, (*call)->args, (*call)->arg_count));
    size_t count = (*call)->arg_count - 1;
    tarn_field *fields;
    NEW(fields, count, &q->arena, q->err);
    for (size_t i = 0; i < count; i++) {
        fields[i].type = tarn_type_of(TARN_STRING);
        TRY_ALLOC(fields[i].name = tarn_arena_printf(&q->arena, "c%zu", i), q->err);
    }
    const tarn_type *row = tarn_type_nested(&q->arena, TARN_STRUCT, fields, count);
    TRY_ALLOC(row && ((*call)->type = tarn_type_array(&q->arena, row)), q->err);
    return tarn_call_rewrite(q, call, "inline", TARN_ARGS(*call));
}

const tarn_function tarn_json_functions[] = {
    {"json_tuple", TARN_GENERATOR, 2, TARN_ANY_COUNT, .usage = "json_tuple(json, key, ...)",
     .summary = "One row with the text of each named member of a JSON object.", .resolve = resolve_tuple},
    TARN_FUNCTION("get_json_object", TARN_PURE, "get_json_object(json, path)",
                  "The text of what a path such as '$.a[0].b' leads to.",
                  {"string, string", "string", get_json_object, JSON_STATE}),
    TARN_FUNCTION("json_array_length", TARN_PURE, "json_array_length(json)",
                  "The number of elements of a JSON array.", {"string", "int", array_length, JSON_STATE}),
    TARN_FUNCTION("json_object_keys", TARN_PURE, "json_object_keys(json)", "The keys of a JSON object.",
                  {"string", "array<string>", object_keys, JSON_STATE}),
    {0},
};
