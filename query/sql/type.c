/* Data types. */
#include "sql/syntax.h"

typedef TARN_LIST(tarn_field) field_list;

static const struct {
    const char *name;
    tarn_type_id id;
} simple_types[] = {
    {"INT", TARN_INT},
    {"INTEGER", TARN_INT},
    {"STRING", TARN_STRING},
    {"BIGINT", TARN_BIGINT},
    {"LONG", TARN_BIGINT},
    {"DOUBLE", TARN_DOUBLE},
    {"DATE", TARN_DATE},
    {"BOOLEAN", TARN_BOOLEAN},
    {"TINYINT", TARN_TINYINT},
    {"BYTE", TARN_TINYINT},
    {"SMALLINT", TARN_SMALLINT},
    {"SHORT", TARN_SMALLINT},
    {"FLOAT", TARN_FLOAT},
    {"REAL", TARN_FLOAT},
    {"BINARY", TARN_BINARY},
    {"TIMESTAMP WITHOUT TIME ZONE", TARN_TIMESTAMP_NTZ},
    {"TIMESTAMP WITH LOCAL TIME ZONE", TARN_TIMESTAMP},
    {"TIMESTAMP", TARN_TIMESTAMP},
    {"TIMESTAMP_LTZ", TARN_TIMESTAMP},
    {"TIMESTAMP_NTZ", TARN_TIMESTAMP_NTZ},
    {"TIME", TARN_TIME},
    {"VOID", TARN_NULL},
};

/* The lexer reads the end of array<array<int>> as a shift. */
static void close_angle(tarn_parser *p) {
    tarn_token *token = &p->tokens[p->next];
    if (token->kind == TARN_TOKEN_SYMBOL && token->length > 1 && p->text[token->offset] == '>') {
        token->offset++;
        token->length--;
    } else {
        expect(p, ">");
    }
}

static const tarn_type *made(tarn_parser *p, const tarn_type *type) {
    if (!type) tarn_syntax_no_memory(p);
    return type ? type : tarn_type_of(TARN_NULL);
}

static const tarn_type *decimal(tarn_parser *p) {
    const tarn_token *token = peek(p, 0);
    int64_t precision = 10, scale = 0;
    if (take(p, "(")) {
        precision = tarn_syntax_integer(p);
        if (take(p, ",")) scale = tarn_syntax_integer(p);
        expect(p, ")");
    }
    if (precision >= 1 && precision <= TARN_MAX_PRECISION && scale <= precision)
        return tarn_type_decimal((int)precision, (int)scale);
    tarn_syntax_fail(
        p, token,
        precision > TARN_MAX_PRECISION ? "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION" : "UNSUPPORTED_DATATYPE",
        "a decimal has 1 to %d digits, and its scale is at most that number", TARN_MAX_PRECISION);
    return tarn_type_of(TARN_NULL);
}

static const tarn_type *bounded_string(tarn_parser *p) {
    if (!take(p, "("))
        tarn_syntax_fail(p, peek(p, 0), "DATATYPE_MISSING_SIZE",
                         "give a length, as in VARCHAR(10), or use STRING");
    tarn_syntax_integer(p);
    expect(p, ")");
    p->saw_char_type = true;
    return tarn_type_of(TARN_STRING);
}

static const tarn_type *type_at(tarn_parser *p, int depth);

static const tarn_type *fields_at(tarn_parser *p, int depth) {
    field_list fields = {0};
    do {
        tarn_field field = {.name = tarn_syntax_name(p)};
        take(p, ":");
        field.type = type_at(p, depth);
        field.not_null = take(p, "NOT NULL");
        if (take(p, "COMMENT")) tarn_syntax_string(p);
        ADD(p, fields, field);
    } while (take(p, ","));
    return made(p, tarn_type_nested(&p->q->arena, TARN_STRUCT, fields.items, fields.count));
}

static const tarn_type *nested_type(tarn_parser *p, int depth) {
    tarn_arena *arena = &p->q->arena;
    const tarn_type *type;
    if (take(p, "STRUCT <>") || take(p, "STRUCT < >"))
        return made(p, tarn_type_nested(arena, TARN_STRUCT, NULL, 0));
    if (take(p, "ARRAY <")) {
        type = tarn_type_array(arena, type_at(p, depth));
    } else if (take(p, "MAP <")) {
        const tarn_type *key = type_at(p, depth);
        expect(p, ",");
        type = tarn_type_map(arena, key, type_at(p, depth));
    } else if (take(p, "STRUCT <")) {
        type = fields_at(p, depth);
    } else {
        const tarn_token *token = peek(p, 0);
        if (!is_name(token)) tarn_syntax_expected(p, "a type");
        bool incomplete = at(p, "ARRAY") || at(p, "MAP") || at(p, "STRUCT");
        tarn_syntax_fail(p, token, incomplete ? "INCOMPLETE_TYPE_DEFINITION" : "UNSUPPORTED_DATATYPE",
                         incomplete ? "%.*s needs the types inside it, as in ARRAY<INT>"
                                    : "the type %.*s is not supported",
                         (int)MIN(token->length, 100), p->text + token->offset);
        return tarn_type_of(TARN_NULL);
    }
    close_angle(p);
    return made(p, type);
}

static const tarn_type *type_at(tarn_parser *p, int depth) {
    for (size_t i = 0; i < COUNT_OF(simple_types); i++)
        if (take(p, simple_types[i].name)) return tarn_type_of(simple_types[i].id);
    if (take(p, "DECIMAL") || take(p, "DEC") || take(p, "NUMERIC")) return decimal(p);
    if (take(p, "VARCHAR") || take(p, "CHAR") || take(p, "CHARACTER")) return bounded_string(p);
    if (take(p, "INTERVAL")) {
        tarn_interval_unit first;
        return tarn_syntax_interval_unit(p, &first) ? tarn_syntax_interval_type(p, first)
                                                    : tarn_type_of(TARN_INTERVAL);
    }
    if (depth + 1 >= TARN_MAX_TYPE_DEPTH)
        tarn_syntax_fail(p, peek(p, 0), "FAILED_TO_PARSE_TOO_COMPLEX", "a type nests at most %d levels deep",
                         TARN_MAX_TYPE_DEPTH);
    return nested_type(p, depth + 1);
}

const tarn_type *tarn_syntax_type(tarn_parser *p) {
    const tarn_type *type = type_at(p, 0);
    if (at(p, "COLLATE")) tarn_syntax_unsupported(p, "COLLATE");
    return type;
}

const tarn_type *tarn_syntax_fields(tarn_parser *p) {
    return fields_at(p, 1);
}
