/* Parses JSON into a flat tree that keeps each number's exact text. */
#pragma once

#include "core/arena.h"
#include "text/json_nodes.h"

/* One thread at a time. Reuse it: a parse allocates only when the text is the longest yet. */
typedef struct tarn_json_parser tarn_json_parser;

MUST_USE tarn_status tarn_json_parser_new(tarn_budget *budget, tarn_json_parser **out, tarn_error *err);
void tarn_json_parser_freep(tarn_json_parser **parser); /* accepts a pointer to NULL */

/* Parses exactly one value. The tree lasts until the next parse. Bad text is TARN_INVALID, MALFORMED_JSON. */
MUST_USE tarn_status tarn_json_parse(tarn_json_parser *parser, const char *text, size_t length,
                                     const tarn_json **out, tarn_error *err);

/* The same without a copy: the tree borrows `text`, which must be readable TARN_PADDING past its end. */
MUST_USE tarn_status tarn_json_parse_padded(tarn_json_parser *parser, const char *text, size_t length,
                                            const tarn_json **out, tarn_error *err);

/* Loops over the children of `parent`, which may be NULL or a scalar. */
#define TARN_JSON_EACH(child, parent) \
    for (const tarn_json *child##_parent = (parent), *child = child##_parent ? child##_parent + 1 : NULL; \
         child && child < child##_parent + child##_parent->span; child += child->span)

static inline bool tarn_json_key_is(const tarn_json *member, const char *key) {
    return member->key && member->key_length == strlen(key) && !memcmp(member->key, key, member->key_length);
}

/* What follows accepts a NULL node, so that lookups can be chained. */

static inline bool tarn_json_is(const tarn_json *node, tarn_json_kind kind) {
    return node && node->kind == kind;
}

/* The first member of that name; NULL if there is none or its value is null. */
static inline const tarn_json *tarn_json_get(const tarn_json *object, const char *key) {
    TARN_JSON_EACH(member, object) {
        if (tarn_json_key_is(member, key)) return member->kind == TARN_JSON_NULL ? NULL : member;
    }
    return NULL;
}

static inline bool tarn_json_text_is(const tarn_json *node, const char *text) {
    return tarn_json_is(node, TARN_JSON_STRING) && node->length == strlen(text) &&
           !memcmp(node->text, text, node->length);
}

/* False, leaving `*out` alone, unless the node is an integer that fits. */
bool tarn_json_int64(const tarn_json *node, int64_t *out);
