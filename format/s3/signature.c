#include "s3/signature.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

#define DIGEST_BYTES 32

typedef struct {
    char text[2 * DIGEST_BYTES + 1];
} hex_digest;

char *tarn_s3_escape(tarn_arena *arena, const char *text, bool keeps_slashes) {
    char *escaped = tarn_arena_bytes(arena, 3 * strlen(text) + 1), *at = escaped;
    for (const unsigned char *c = (const unsigned char *)text; escaped && *c; c++) {
        if ((*c < 128 && isalnum(*c)) || strchr("-._~", *c) || (*c == '/' && keeps_slashes))
            *at++ = (char)*c;
        else
            at += sprintf(at, "%%%02X", *c);
    }
    if (escaped) *at = '\0';
    return escaped;
}

static hex_digest to_hex(const uint8_t *digest) {
    hex_digest hex;
    for (size_t i = 0; i < DIGEST_BYTES; i++) snprintf(hex.text + 2 * i, 3, "%02x", digest[i]);
    return hex;
}

static hex_digest sha256(const tarn_s3_libraries *call, const void *bytes, size_t size) {
    uint8_t digest[DIGEST_BYTES];
    call->SHA256(size ? bytes : "", size, digest);
    return to_hex(digest);
}

/* Each part is signed with the signature of the one before. */
static hex_digest sign_chain(const tarn_s3_libraries *call, const char *first_key, const char *const *parts,
                             size_t count) {
    uint8_t key[DIGEST_BYTES], digest[DIGEST_BYTES] = {0};
    for (size_t i = 0; i < count; i++) {
        memcpy(key, digest, sizeof key);
        call->HMAC(call->EVP_sha256(), i ? (const void *)key : first_key,
                   i ? DIGEST_BYTES : (int)strlen(first_key), (const uint8_t *)parts[i], strlen(parts[i]),
                   digest, NULL);
    }
    return to_hex(digest);
}

static tarn_status add_header(tarn_s3_request *request, const char *header, tarn_error *err) {
    struct curl_slist *list =
        header ? request->client->call.curl_slist_append(request->header_list, header) : NULL;
    TRY_ALLOC(list, err);
    request->header_list = list;
    return TARN_OK;
}

/* Amazon wants the bucket in the host's name, unless a dot there would break its certificate. */
static tarn_status locate(tarn_s3_request *request, const char **origin, const char **resource,
                          tarn_error *err) {
    const tarn_s3_account *account = &request->client->account;
    tarn_arena *arena = &request->arena;
    bool in_host = !account->endpoint && !strchr(request->bucket, '.');
    const char *key;
    TRY_ALLOC(key = tarn_s3_escape(arena, request->key, true), err);
    *origin = account->endpoint
                  ? account->endpoint
                  : tarn_arena_printf(arena, "https://%s%ss3.%s.amazonaws.com",
                                      in_host ? request->bucket : "", in_host ? "." : "", account->region);
    *resource = in_host ? tarn_arena_printf(arena, "/%s", key)
                        : tarn_arena_printf(arena, "/%s/%s", request->bucket, key);
    TRY_ALLOC(*origin && *resource, err);
    return TARN_OK;
}

static tarn_status authorize(tarn_s3_request *request, const char *host, const char *resource,
                             tarn_error *err) {
    const tarn_s3_libraries *call = &request->client->call;
    const tarn_s3_account *account = &request->client->account;
    tarn_arena *arena = &request->arena;
    tarn_s3_keys keys = account->keys;
    if (request->client->role) TRY(tarn_s3_role_keys(request->client->role, arena, &keys, err));
    char moment[17], day[9];
    struct tm now;
    gmtime_r(&(time_t){time(NULL)}, &now);
    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", &now);
    strftime(day, sizeof day, "%Y%m%d", &now);
    hex_digest payload = sha256(call, request->upload, request->upload_size);

    /* In the order of their names, as the signature needs them. */
    const char *const headers[][2] = {{"host", host},
                                      {"x-amz-content-sha256", payload.text},
                                      {"x-amz-date", moment},
                                      {"x-amz-meta-tarn-write", request->write_id},
                                      {"x-amz-security-token", keys.token}};
    const char *lines = "", *names = "";
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        if (!headers[i][1]) continue;
        TRY(add_header(request, tarn_arena_printf(arena, "%s: %s", headers[i][0], headers[i][1]), err));
        TRY_ALLOC(lines = tarn_arena_printf(arena, "%s%s:%s\n", lines, headers[i][0], headers[i][1]), err);
        TRY_ALLOC(names = tarn_arena_printf(arena, "%s%s%s", names, i ? ";" : "", headers[i][0]), err);
    }
    if (!keys.id) return TARN_OK;

    const char *canonical = tarn_arena_printf(arena, "%s\n%s\n%s\n%s\n%s\n%s", request->method, resource,
                                              request->query, lines, names, payload.text);
    const char *scope = tarn_arena_printf(arena, "%s/%s/s3/aws4_request", day, account->region);
    const char *first_key = tarn_arena_printf(arena, "AWS4%s", keys.secret), *to_sign;
    TRY_ALLOC(canonical && scope && first_key, err);
    TRY_ALLOC(to_sign = tarn_arena_printf(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", moment, scope,
                                          sha256(call, canonical, strlen(canonical)).text),
              err);
    const char *const parts[] = {day, account->region, "s3", "aws4_request", to_sign};
    return add_header(
        request,
        tarn_arena_printf(arena,
                          "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                          keys.id, scope, names, sign_chain(call, first_key, parts, COUNT_OF(parts)).text),
        err);
}

tarn_status tarn_s3_sign(tarn_s3_request *request, const char **url, tarn_error *err) {
    const char *origin, *resource;
    TRY(locate(request, &origin, &resource, err));
    TRY_ALLOC(*url = tarn_arena_printf(&request->arena, "%s%s%s%s", origin, resource,
                                       *request->query ? "?" : "", request->query),
              err);
    request->client->call.curl_slist_free_all(TAKE(request->header_list));
    TRY(add_header(request, "Expect:", err));
    if (request->upload) TRY(add_header(request, "Content-Type: application/octet-stream", err));
    for (size_t i = 0; i < COUNT_OF(request->headers); i++)
        if (request->headers[i]) TRY(add_header(request, request->headers[i], err));
    return authorize(request, strstr(origin, "://") + 3, resource, err);
}
