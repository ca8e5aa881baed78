#include "s3/reply.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/value_text.h"

static const char *find_tag(tarn_xml within, const char *slash, const char *name, size_t *length) {
    char tag[48];
    *length = (size_t)snprintf(tag, sizeof tag, "<%s%s>", slash, name);
    return within.length ? memmem(within.at, within.length, tag, *length) : NULL;
}

bool tarn_xml_next(tarn_xml *rest, const char *name, tarn_xml *contents) {
    size_t length;
    const char *start = find_tag(*rest, "", name, &length);
    if (!start) return false;
    const char *end = rest->at + rest->length;
    start += length;
    const char *stop = find_tag((tarn_xml){start, (size_t)(end - start)}, "/", name, &length);
    if (!stop) return false;
    *contents = (tarn_xml){start, (size_t)(stop - start)};
    *rest = (tarn_xml){stop + length, (size_t)(end - stop) - length};
    return true;
}

/* Reads the entity at `*at` and moves past it; what is none stands for itself. */
static char read_entity(char **at) {
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;", "&#34;", "&#39;"};
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        if (strncmp(*at, entities[i], strlen(entities[i])) != 0) continue;
        *at += strlen(entities[i]);
        return "&<>\"'\"'"[i];
    }
    return *(*at)++;
}

char *tarn_xml_text(tarn_xml within, const char *name, tarn_arena *arena) {
    tarn_xml contents = {0};
    tarn_xml_next(&within, name, &contents);
    char *text = tarn_arena_text(arena, contents.at, contents.length), *to = text;
    for (char *from = text; text && *from;) *to++ = *from == '&' ? read_entity(&from) : *from++;
    if (text) *to = '\0';
    return text;
}

static void decode_form(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *to++ = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            *to++ = *from == '+' ? ' ' : *from;
        }
    }
    *to = '\0';
}

static tarn_status fail_reply(tarn_error *err, const char *what) {
    return tarn_fail(err, TARN_IO, "IO_ERROR", "the store's listing has %s", what);
}

static tarn_status read_object(tarn_xml item, tarn_arena *arena, tarn_entry *entry, tarn_error *err) {
    const char *size = tarn_xml_text(item, "Size", arena),
               *modified = tarn_xml_text(item, "LastModified", arena);
    TRY_ALLOC(size && modified, err);
    int64_t bytes;
    tarn_value time;
    if (tarn_parse_integer(size, strlen(size), &bytes) || bytes < 0)
        return fail_reply(err, "a size that is no number");
    if (tarn_value_parse(tarn_type_of(TARN_TIMESTAMP), modified, strlen(modified), NULL, &time))
        return fail_reply(err, "a time that is none");
    entry->size = (uint64_t)bytes;
    entry->modified_millis = (int64_t)time.integer / 1000;
    return TARN_OK;
}

static tarn_status read_items(tarn_xml page, bool of_folders, const char *prefix, tarn_arena *arena,
                              tarn_entry_list *entries, tarn_error *err) {
    const char *encoding;
    TRY_ALLOC(encoding = tarn_xml_text(page, "EncodingType", arena), err);
    for (tarn_xml item; tarn_xml_next(&page, of_folders ? "CommonPrefixes" : "Contents", &item);) {
        char *key;
        TRY_ALLOC(key = tarn_xml_text(item, of_folders ? "Prefix" : "Key", arena), err);
        if (!strcmp(encoding, "url")) decode_form(key);
        if (strncmp(key, prefix, strlen(prefix)) != 0) return fail_reply(err, "a key from another folder");
        char *name = key + strlen(prefix);
        if (of_folders) name[strcspn(name, "/")] = '\0';
        /* The folder's own marker, or a name that would lead out of the folder. */
        if (!*name || !strcmp(name, ".") || !strcmp(name, "..") || strchr(name, '/')) continue;
        tarn_entry entry = {.name = name, .is_folder = of_folders};
        if (!of_folders) TRY(read_object(item, arena, &entry, err));
        PUSH(*entries, arena, err, entry);
    }
    return TARN_OK;
}

tarn_status tarn_s3_parse_listing(tarn_xml page, const char *prefix, tarn_arena *arena,
                                  tarn_entry_list *entries, const char **token, tarn_error *err) {
    const char *is_truncated;
    size_t length;
    if (!find_tag(page, "/", "ListBucketResult", &length)) return fail_reply(err, "no end");
    TRY_ALLOC(is_truncated = tarn_xml_text(page, "IsTruncated", arena), err);
    TRY_ALLOC(*token = tarn_xml_text(page, "NextContinuationToken", arena), err);
    if (strcmp(is_truncated, "true") != 0)
        *token = NULL;
    else if (!**token)
        return fail_reply(err, "more pages but no way to them");
    TRY(read_items(page, false, prefix, arena, entries, err));
    return read_items(page, true, prefix, arena, entries, err);
}
