/* The nodes of a JSON tree, and the C face of simdjson that makes them. Include json_tree.h instead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TARN_JSON_PADDING 64
#define TARN_JSON_MAX_DEPTH 1000

typedef enum {
    TARN_JSON_NULL,
    TARN_JSON_FALSE,
    TARN_JSON_TRUE,
    TARN_JSON_INTEGER, /* a number of any size without a fraction or an exponent */
    TARN_JSON_REAL,    /* any other number; also the bare words NaN, Infinity, +Infinity and -Infinity */
    TARN_JSON_STRING,
    TARN_JSON_ARRAY,
    TARN_JSON_OBJECT,
} tarn_json_kind;

/* Nodes lie in document order: a node's children follow it. No text here ends in a NUL; all of it is valid
 * UTF-8 and may be read TARN_PADDING past its end. */
typedef struct {
    const char *key;  /* unescaped, in an object's member; else NULL */
    const char *text; /* a string's unescaped contents; for all other kinds, the source text */
    uint32_t key_length, length;
    uint32_t span;  /* nodes in this subtree, itself included */
    uint32_t count; /* children */
    tarn_json_kind kind;
} tarn_json;

typedef struct tarn_json_nodes {
    tarn_json *items;
    size_t count, capacity;
    bool (*grow)(struct tarn_json_nodes *nodes); /* false if memory is refused */
} tarn_json_nodes;

typedef struct tarn_simdjson tarn_simdjson;

/* For texts of up to `capacity` bytes; NULL if memory is refused. */
tarn_simdjson *tarn_simdjson_new(size_t capacity);
void tarn_simdjson_free(tarn_simdjson *engine);

/* Appends the tree of a padded array or object. On failure `*problem` says why, or is NULL for lack of
 * memory. */
bool tarn_simdjson_parse(tarn_simdjson *engine, const char *text, size_t length, tarn_json_nodes *nodes,
                         const char **problem);

#ifdef __cplusplus
}
#endif
