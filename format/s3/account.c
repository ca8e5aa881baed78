#include "s3/account.h"

#include <ctype.h>
#include <stdlib.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static char *trimmed(char *text) {
    text += strspn(text, " \t\r");
    for (size_t length = strlen(text); length && strchr(" \t\r", text[length - 1]);) text[--length] = '\0';
    return text;
}

static const char **member_for(tarn_s3_account *account, const char *key) {
    static const char *const keys[] = {"endpoint_url",      "region",
                                       "aws_access_key_id", "aws_secret_access_key",
                                       "aws_session_token", "ca_bundle"};
    const char **members[] = {&account->endpoint, &account->region, &account->key_id,
                              &account->secret,   &account->token,  &account->certificates};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!strcmp(key, keys[i])) return members[i];
    return NULL;
}

/* Keys go together: a token from one source must not be paired with the keys of another. */
static void fill_gaps(tarn_s3_account *account, const tarn_s3_account *from) {
    if (!account->endpoint) account->endpoint = from->endpoint;
    if (!account->region) account->region = from->region;
    if (!account->certificates) account->certificates = from->certificates;
    if (account->key_id) return;
    account->key_id = from->key_id;
    account->secret = from->secret;
    account->token = from->token;
}

static tarn_status read_profile(tarn_store *local, tarn_arena *arena, const char *path_variable,
                                const char *name, tarn_s3_account *account, tarn_error *err) {
    const char *path = variable(path_variable), *profile = variable("AWS_PROFILE");
    if (!path && !variable("HOME")) return TARN_OK;
    if (!path) TRY_ALLOC(path = tarn_arena_printf(arena, "%s/.aws/%s", variable("HOME"), name), err);
    SCOPED(tarn_buffer_done) tarn_buffer contents = {.budget = arena->budget};
    tarn_status status = tarn_store_read_all(local, path, &contents, err);
    if (status) return status == TARN_NOT_FOUND ? TARN_OK : status;
    char *rest;
    TRY_ALLOC(rest = tarn_arena_text(arena, (const char *)contents.data, contents.size), err);
    tarn_s3_account found = {0};
    for (bool is_wanted = false; rest;) {
        char *line = trimmed(strsep(&rest, "\n"));
        if (*line == '[') {
            line[strcspn(line, "]")] = '\0';
            line = trimmed(line + 1);
            is_wanted = !strcmp(strncmp(line, "profile ", 8) ? line : trimmed(line + 8),
                                profile ? profile : "default");
            continue;
        }
        const char **member = member_for(&found, trimmed(strsep(&line, "=")));
        if (is_wanted && member && line && *(line = trimmed(line))) *member = line;
    }
    fill_gaps(account, &found);
    return TARN_OK;
}

/* These go into URLs and headers. */
static tarn_status keep_word(tarn_arena *arena, const char **value, const char *what, tarn_error *err) {
    for (const char *c = *value; c && *c; c++)
        if (!isgraph((unsigned char)*c))
            return tarn_fail(err, TARN_INVALID, "INVALID_CONF_VALUE",
                             "the S3 %s holds a space or a control character", what);
    if (*value) TRY_ALLOC(*value = tarn_arena_strdup(arena, *value), err);
    return TARN_OK;
}

static tarn_status check_endpoint(char *endpoint, tarn_error *err) {
    for (size_t length = strlen(endpoint); length && endpoint[length - 1] == '/';) endpoint[--length] = '\0';
    size_t scheme = !strncmp(endpoint, "https://", 8) ? 8 : !strncmp(endpoint, "http://", 7) ? 7 : 0;
    if (scheme && !strpbrk(endpoint + scheme, "/?#@")) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "INVALID_CONF_VALUE",
                     "the S3 endpoint must be like https://host or http://host:port");
}

tarn_status tarn_s3_account_load(tarn_store *local, tarn_arena *arena, tarn_s3_account *out,
                                 tarn_error *err) {
    *out = (tarn_s3_account){variable("AWS_ENDPOINT_URL_S3"), variable("AWS_REGION"),
                             variable("AWS_ACCESS_KEY_ID"),   variable("AWS_SECRET_ACCESS_KEY"),
                             variable("AWS_SESSION_TOKEN"),   variable("AWS_CA_BUNDLE")};
    if (!out->endpoint) out->endpoint = variable("AWS_ENDPOINT_URL");
    if (!out->region) out->region = variable("AWS_DEFAULT_REGION");
    TRY(read_profile(local, arena, "AWS_SHARED_CREDENTIALS_FILE", "credentials", out, err));
    TRY(read_profile(local, arena, "AWS_CONFIG_FILE", "config", out, err));
    if (!out->region) out->region = "us-east-1";
    if (out->key_id && !out->secret)
        return tarn_fail(err, TARN_INVALID, "INVALID_CONF_VALUE",
                         "there is an AWS access key id but no secret access key");
    if (out->certificates) TRY_ALLOC(out->certificates = tarn_arena_strdup(arena, out->certificates), err);
    TRY(keep_word(arena, &out->endpoint, "endpoint", err));
    TRY(keep_word(arena, &out->region, "region", err));
    TRY(keep_word(arena, &out->key_id, "access key id", err));
    TRY(keep_word(arena, &out->secret, "secret access key", err));
    TRY(keep_word(arena, &out->token, "session token", err));
    return out->endpoint ? check_endpoint((char *)out->endpoint, err) : TARN_OK;
}
