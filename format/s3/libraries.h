/* libcurl and libcrypto, loaded on first use: linked in, they would triple the time that Tarn takes to
 * start. */
#pragma once

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "core/error.h"

/* clang-format off */
#define TARN_CURL_FUNCTIONS(X) \
    X(curl_global_init) X(curl_easy_init) X(curl_easy_cleanup) X(curl_easy_strerror) \
    X(curl_slist_append) X(curl_slist_free_all) X(curl_multi_init) X(curl_multi_cleanup) \
    X(curl_multi_add_handle) X(curl_multi_remove_handle) X(curl_multi_perform) X(curl_multi_poll) \
    X(curl_multi_wakeup) X(curl_multi_info_read) X(curl_getdate) X(curl_easy_setopt) \
    X(curl_easy_getinfo) X(curl_multi_setopt) X(curl_easy_perform)
/* clang-format on */
#define TARN_CRYPTO_FUNCTIONS(X) X(SHA256) X(HMAC) X(EVP_sha256)

/* curl.h wraps these in macros of their own names. */
#undef curl_easy_setopt
#undef curl_easy_getinfo
#undef curl_multi_setopt

#define TARN_AS_POINTER(name) __typeof__(name) *name;

typedef struct {
    TARN_CURL_FUNCTIONS(TARN_AS_POINTER)
    TARN_CRYPTO_FUNCTIONS(TARN_AS_POINTER)
} tarn_s3_libraries;

/* They stay loaded for the life of the process. */
MUST_USE tarn_status tarn_s3_load_libraries(tarn_s3_libraries *out, tarn_error *err);
