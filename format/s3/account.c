#include "s3/account.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define INSTANCE_SERVICE "http://169.254.169.254"
#define CONTAINER_SERVICE "http://169.254.170.2"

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
    const char **members[] = {&account->endpoint,    &account->region,     &account->keys.id,
                              &account->keys.secret, &account->keys.token, &account->certificates};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!strcmp(key, keys[i])) return members[i];
    return NULL;
}

/* Keys go together: a token from one source must not be paired with the keys of another. */
static void fill_gaps(tarn_s3_account *account, const tarn_s3_account *from) {
    if (!account->endpoint) account->endpoint = from->endpoint;
    if (!account->region) account->region = from->region;
    if (!account->certificates) account->certificates = from->certificates;
    if (!account->keys.id) account->keys = from->keys;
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

tarn_status tarn_s3_keys_keep(tarn_arena *arena, tarn_s3_keys *keys, tarn_error *err) {
    TRY(keep_word(arena, &keys->id, "access key id", err));
    TRY(keep_word(arena, &keys->secret, "secret access key", err));
    return keep_word(arena, &keys->token, "session token", err);
}

static tarn_status keep_endpoint(tarn_arena *arena, const char **value, const char *what, tarn_error *err) {
    TRY(keep_word(arena, value, what, err));
    char *endpoint = (char *)*value;
    if (!endpoint) return TARN_OK;
    for (size_t length = strlen(endpoint); length && endpoint[length - 1] == '/';) endpoint[--length] = '\0';
    size_t scheme = !strncmp(endpoint, "https://", 8) ? 8 : !strncmp(endpoint, "http://", 7) ? 7 : 0;
    if (scheme && !strpbrk(endpoint + scheme, "/?#@")) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "INVALID_CONF_VALUE",
                     "the S3 %s must be like https://host or http://host:port", what);
}

/* As in Amazon's SDKs, a container's token and keys go in the clear only to this machine or its agents. */
static bool is_safe_container_url(const char *url) {
    static const char *const origins[] = {"http://127.0.0.1",      "http://localhost",
                                          "http://[::1]",          CONTAINER_SERVICE,
                                          "http://169.254.170.23", "http://[fd00:ec2::23]"};
    for (size_t i = 0; i < COUNT_OF(origins); i++) {
        if (strncmp(url, origins[i], strlen(origins[i])) != 0) continue;
        const char *rest = url + strlen(origins[i]);
        if (*rest == ':') rest += 1 + strspn(rest + 1, "0123456789");
        if (!*rest || *rest == '/') return true;
    }
    return strncmp(url, "https://", strlen("https://")) == 0;
}

static bool is_true(const char *name) {
    const char *value = variable(name);
    return value && (strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0);
}

static tarn_status find_role(tarn_arena *arena, tarn_s3_role_source *out, tarn_error *err) {
    const char *relative = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
               *url = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (!relative && !url) {
        if (is_true("AWS_EC2_METADATA_DISABLED")) return TARN_OK;
        out->url = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT");
        if (!out->url) out->url = INSTANCE_SERVICE;
        return keep_endpoint(arena, &out->url, "metadata endpoint", err);
    }
    if (relative) TRY_ALLOC(url = tarn_arena_printf(arena, CONTAINER_SERVICE "%s", relative), err);
    if (!is_safe_container_url(url))
        return tarn_fail(
            err, TARN_INVALID, "INVALID_CONF_VALUE",
            "the container's credentials URI must be https, or name loopback or the ECS or EKS agent");
    *out = (tarn_s3_role_source){url, true, variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
                                 variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")};
    if (out->token) TRY_ALLOC(out->token = tarn_arena_strdup(arena, out->token), err);
    if (out->token_file) TRY_ALLOC(out->token_file = tarn_arena_strdup(arena, out->token_file), err);
    return keep_word(arena, &out->url, "credentials URI", err);
}

tarn_status tarn_s3_account_load(tarn_store *local, tarn_arena *arena, tarn_s3_account *out,
                                 tarn_error *err) {
    *out = (tarn_s3_account){
        variable("AWS_ENDPOINT_URL_S3"),
        variable("AWS_REGION"),
        {variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")},
        variable("AWS_CA_BUNDLE")};
    if (!out->endpoint) out->endpoint = variable("AWS_ENDPOINT_URL");
    if (!out->region) out->region = variable("AWS_DEFAULT_REGION");
    TRY(read_profile(local, arena, "AWS_SHARED_CREDENTIALS_FILE", "credentials", out, err));
    TRY(read_profile(local, arena, "AWS_CONFIG_FILE", "config", out, err));
    if (!out->region) out->region = "us-east-1";
    if (out->keys.id && !out->keys.secret)
        return tarn_fail(err, TARN_INVALID, "INVALID_CONF_VALUE",
                         "there is an AWS access key id but no secret access key");
    if (out->certificates) TRY_ALLOC(out->certificates = tarn_arena_strdup(arena, out->certificates), err);
    TRY(keep_endpoint(arena, &out->endpoint, "endpoint", err));
    TRY(keep_word(arena, &out->region, "region", err));
    TRY(tarn_s3_keys_keep(arena, &out->keys, err));
    return !out->keys.id && is_true(TARN_S3_ROLE_VARIABLE) ? find_role(arena, &out->role, err) : TARN_OK;
}
