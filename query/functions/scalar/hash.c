/* Hashes, checksums and digests. The digests are libcrypto's, which is loaded on first use because linking it
 * would slow every start. */
#include <dlfcn.h>
#include <libdeflate.h>
#include <pthread.h>

#include "core/spark_hash.h"
#include "functions/scalar/text.h"

static tarn_status murmur3(tarn_call *c) {
    for (size_t row = 0; row < c->rows; row++) TARN_RESULT(int32_t, c)[row] = TARN_SPARK_HASH_SEED;
    for (size_t i = 0; i < c->arg_count; i++) tarn_spark_murmur3(&c->args[i], c->rows, c->result->data);
    return TARN_OK;
}

static tarn_status xxhash64(tarn_call *c) {
    for (size_t row = 0; row < c->rows; row++) TARN_RESULT(int64_t, c)[row] = TARN_SPARK_HASH_SEED;
    for (size_t i = 0; i < c->arg_count; i++) tarn_spark_xxhash64(&c->args[i], c->rows, c->result->data);
    return TARN_OK;
}

static tarn_status resolve_hash(tarn_query *q, tarn_expr **call) {
    for (size_t i = 0; i < (*call)->arg_count; i++)
        if (tarn_type_contains((*call)->args[i]->type, TARN_MAP))
            return tarn_query_fail(q, (*call)->position, "DATATYPE_MISMATCH.HASH_MAP_TYPE",
                                   "a map cannot be hashed, as its entries have no order");
    return tarn_resolve_overloads(q, call);
}

static tarn_status crc32(tarn_call *c, size_t row) {
    tarn_text bytes = tarn_arg_text(c, 0, row);
    return tarn_return(int64_t, c, row, libdeflate_crc32(0, bytes.data, bytes.length));
}

#define CRYPTO_LIBRARY "libcrypto.so.3"
#define MAX_DIGEST_BYTES 64

static struct {
    bool is_loaded;
    void *(*fetch)(void *library, const char *name, const char *properties);
    void *(*context_new)(void);
    int (*init)(void *context, const void *algorithm, void *engine);
    int (*update)(void *context, const void *bytes, size_t size);
    int (*final)(void *context, void *digest, unsigned *size);
    void (*context_free)(void *), (*algorithm_free)(void *);
} crypto;

static void load_crypto(void) {
    void *library = dlopen(CRYPTO_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    crypto.is_loaded = library && (crypto.fetch = dlsym(library, "EVP_MD_fetch")) &&
                       (crypto.context_new = dlsym(library, "EVP_MD_CTX_new")) &&
                       (crypto.init = dlsym(library, "EVP_DigestInit_ex")) &&
                       (crypto.update = dlsym(library, "EVP_DigestUpdate")) &&
                       (crypto.final = dlsym(library, "EVP_DigestFinal_ex")) &&
                       (crypto.context_free = dlsym(library, "EVP_MD_CTX_free")) &&
                       (crypto.algorithm_free = dlsym(library, "EVP_MD_free"));
}

typedef struct {
    const char *name;
    void *algorithm, *context;
} digester;

static void release_digester(void *state) {
    digester *d = state;
    if (d->algorithm) crypto.algorithm_free(d->algorithm);
    if (d->context) crypto.context_free(d->context);
    *d = (digester){0};
}

static tarn_status digest(tarn_call *c, size_t row, const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    digester *d = c->state;
    if (d->name != name) {
        pthread_once(&once, load_crypto);
        release_digester(d);
        if (crypto.is_loaded) *d = (digester){name, crypto.fetch(NULL, name, NULL), crypto.context_new()};
    }
    tarn_text bytes = tarn_arg_text(c, 0, row);
    char result[MAX_DIGEST_BYTES];
    unsigned size;
    if (!d->algorithm || !d->context || !crypto.init(d->context, d->algorithm, NULL) ||
        !crypto.update(d->context, bytes.data, bytes.length) || !crypto.final(d->context, result, &size))
        return tarn_fail(
            c->err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
            "%s needs " CRYPTO_LIBRARY " (the package libssl3), which is missing or does not offer it", name);
    return tarn_return_hex(c, row, (tarn_text){result, size}, "0123456789abcdef");
}

static tarn_status md5(tarn_call *c, size_t row) {
    return digest(c, row, "MD5");
}

static tarn_status sha1(tarn_call *c, size_t row) {
    return digest(c, row, "SHA1");
}

static tarn_status sha2(tarn_call *c, size_t row) {
    switch (TARN_ARG(int32_t, c, 1)[row]) {
    case 224: return digest(c, row, "SHA224");
    case 0:
    case 256: return digest(c, row, "SHA256");
    case 384: return digest(c, row, "SHA384");
    case 512: return digest(c, row, "SHA512");
    default: return tarn_return_null(c, row);
    }
}

#define DIGEST(name, parameters, usage, summary) \
    TARN_FUNCTION(#name, TARN_PURE, usage, summary, \
                  {parameters, "string", name, .state_size = sizeof(digester), .release = release_digester})

const tarn_function tarn_hash_functions[] = {
    TARN_RESOLVED("hash", 1, TARN_ANY_COUNT, TARN_FUNCTION_INFALLIBLE, resolve_hash, "hash(a, ...)",
                  "Spark's 32-bit Murmur3 hash, which also defines buckets.",
                  {"any...", "int", .kernels = {murmur3}}),
    TARN_RESOLVED("xxhash64", 1, TARN_ANY_COUNT, TARN_FUNCTION_INFALLIBLE, resolve_hash, "xxhash64(a, ...)",
                  "Spark's 64-bit xxHash.", {"any...", "bigint", .kernels = {xxhash64}}),
    TARN_FUNCTION("crc32", TARN_PURE, "crc32(bytes)", "The CRC-32 checksum.", {"binary", "bigint", crc32}),
    DIGEST(md5, "binary", "md5(bytes)", "The MD5 digest, in hexadecimal."),
    DIGEST(sha1, "binary", "sha1(bytes)", "The SHA-1 digest, in hexadecimal."),
    TARN_ALIAS("sha", "sha1"),
    DIGEST(sha2, "binary, int", "sha2(bytes, bits)",
           "The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal."),
    {0},
};
