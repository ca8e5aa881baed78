#include "log/deletion_format.h"

#include <libdeflate.h>
#include <stdio.h>
#include <xxhash.h>

#include "core/random.h"
#include "file_name.h"

#define UUID_DIGITS 20

static const char z85_digits[] =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/* Pads with zeros to a multiple of four bytes. NULL if memory is refused. */
static char *z85_encode(tarn_arena *arena, const uint8_t *bytes, size_t size) {
    char *text = tarn_arena_alloc(arena, (size + 3) / 4 * 5 + 1, 1);
    for (size_t group = 0; text && group * 4 < size; group++) {
        uint32_t word = 0;
        memcpy(&word, bytes + group * 4, MIN(4, size - group * 4));
        word = __builtin_bswap32(word);
        for (size_t i = 5; i-- > 0; word /= 85) text[group * 5 + i] = z85_digits[word % 85];
    }
    return text;
}

/* Writes four bytes for every five digits. */
static tarn_status z85_decode(const char *text, size_t length, uint8_t *out, tarn_error *err) {
    if (length % 5 || strspn(text, z85_digits) < length)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "the text is not Z85");
    for (size_t group = 0; group < length / 5; group++) {
        uint32_t word = 0;
        for (size_t i = 0; i < 5; i++)
            word = word * 85 + (uint32_t)(strchr(z85_digits, *text++) - z85_digits);
        memcpy(out + group * 4, &(uint32_t){__builtin_bswap32(word)}, 4);
    }
    return TARN_OK;
}

tarn_status tarn_deletion_file_path(tarn_arena *arena, const tarn_deletion_descriptor *descriptor,
                                    const char **out, tarn_error *err) {
    size_t length = strlen(descriptor->text);
    *out = NULL;
    if (descriptor->storage == 'i') return TARN_OK;
    if (descriptor->storage == 'p') return tarn_uri_decode(arena, descriptor->text, length, out, err);
    if (descriptor->storage != 'u' || length < UUID_DIGITS)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "a deletion vector's place is malformed");
    uint8_t uuid[16];
    int prefix = (int)(length - UUID_DIGITS);
    TRY(z85_decode(descriptor->text + prefix, UUID_DIGITS, uuid, err));
    TRY_ALLOC(*out = tarn_arena_printf(arena, "%.*s%sdeletion_vector_%s.bin", prefix, descriptor->text,
                                       prefix ? "/" : "", tarn_uuid_format(uuid).text),
              err);
    return TARN_OK;
}

/* Other engines keep a file's tags when they give it a new vector, so the first half says which one is
 * meant. */
typedef struct {
    char text[33];
} checksum_tag;

static checksum_tag tag_of(const tarn_deletion_descriptor *descriptor, const uint8_t *bytes) {
    checksum_tag tag;
    snprintf(tag.text, sizeof tag.text, "%016" PRIx64 "%016" PRIx64,
             XXH3_64bits_withSeed(descriptor->text, strlen(descriptor->text), (uint32_t)descriptor->offset),
             XXH3_64bits(bytes, (size_t)descriptor->size));
    return tag;
}

static tarn_status read_stored(const tarn_env *env, const char *path,
                               const tarn_deletion_descriptor *descriptor, tarn_arena *arena,
                               const uint8_t **out, tarn_error *err) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    size_t size = (size_t)descriptor->size;
    uint8_t version;
    tarn_read reads[] = {{0, 1, &version}, {(uint64_t)MAX(descriptor->offset, 1), size + 8}};
    TRY(env->store->ops->open(env->store, path, &file, err));
    TRY(tarn_file_check_reads(file, reads, COUNT_OF(reads), err));
    uint8_t *framed;
    TRY_ALLOC(reads[1].into = framed = tarn_arena_bytes(arena, size + 8), err);
    TRY(file->read(file, reads, COUNT_OF(reads), err));
    *out = framed + 4;
    if (version == TARN_DELETION_FILE_VERSION && __builtin_bswap32(tarn_load_u32(framed)) == size &&
        __builtin_bswap32(tarn_load_u32(*out + size)) == libdeflate_crc32(0, *out, size))
        return TARN_OK;
    return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "%s does not match its size or checksum", path);
}

static tarn_status load(const tarn_env *env, const char *root, const tarn_data_file *file,
                        tarn_deletion_vector **out, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    SCOPED(tarn_deletion_vector_freep) tarn_deletion_vector *vector = NULL;
    const tarn_deletion_descriptor *descriptor = file->extras->deletions;
    const char *path;
    const uint8_t *bytes = NULL;
    TRY(tarn_deletion_file_path(&arena, descriptor, &path, err));
    if (path) {
        TRY_ALLOC(path = tarn_table_path(&arena, root, path), err);
        TRY(read_stored(env, path, descriptor, &arena, &bytes, err));
    } else {
        size_t length = strlen(descriptor->text);
        uint8_t *decoded;
        TRY_ALLOC(bytes = decoded = tarn_arena_bytes(&arena, length), err);
        TRY(z85_decode(descriptor->text, length, decoded, err));
        if ((size_t)descriptor->size > length / 5 * 4)
            return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "the text is shorter than the log says");
    }
    const char *tag = tarn_properties_get(&file->extras->tags, TARN_DELETION_CHECKSUM_TAG);
    checksum_tag found = tag_of(descriptor, bytes);
    if (tag && strncmp(tag, found.text, 16) == 0 && strcmp(tag, found.text) != 0)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE",
                         "the bitmap does not match its checksum in the log");
    TRY(tarn_deletion_vector_decode(env->budget, bytes, (size_t)descriptor->size, &vector, err));
    uint64_t count =
        tarn_deletion_vector_count(vector, 0, file->rows < 0 ? UINT64_MAX : (uint64_t)file->rows);
    if (count != (uint64_t)descriptor->cardinality || count != tarn_deletion_vector_cardinality(vector))
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE",
                         "it deletes %" PRIu64 " rows, but the log says %" PRId64, count,
                         descriptor->cardinality);
    *out = TAKE(vector);
    return TARN_OK;
}

tarn_status tarn_deletion_vector_load(const tarn_env *env, const char *root, const tarn_data_file *file,
                                      tarn_deletion_vector **out, tarn_error *err) {
    *out = NULL;
    if (tarn_data_file_deletions(file))
        TRY_IN(load(env, root, file, out, err), err, "the deletion vector of %s", file->path);
    return TARN_OK;
}

static tarn_status describe(tarn_deletion_vector *vector, tarn_buffer *bytes, tarn_arena *arena,
                            tarn_deletion_descriptor **out, tarn_error *err) {
    size_t start = bytes->size;
    TRY(tarn_deletion_vector_encode(vector, bytes, err));
    if (bytes->size > INT32_MAX)
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "a deletion vector is larger than 2 GB");
    NEW(*out, 1, arena, err);
    **out = (tarn_deletion_descriptor){'i', NULL, -1, (int32_t)(bytes->size - start),
                                       (int64_t)tarn_deletion_vector_cardinality(vector)};
    return TARN_OK;
}

tarn_status tarn_deletion_vector_append(tarn_deletion_vector *vector, const uint8_t uuid[16],
                                        tarn_buffer *file, tarn_arena *arena, tarn_file_extras *extras,
                                        tarn_error *err) {
    if (!file->size) TRY(tarn_buffer_append(file, &(uint8_t){TARN_DELETION_FILE_VERSION}, 1, err));
    size_t offset = file->size;
    tarn_deletion_descriptor *descriptor;
    TRY(tarn_buffer_append(file, &(uint32_t){0}, 4, err));
    TRY(describe(vector, file, arena, &descriptor, err));
    descriptor->storage = 'u';
    descriptor->offset = (int32_t)offset;
    TRY_ALLOC(descriptor->text = z85_encode(arena, uuid, 16), err);
    extras->deletions = descriptor;
    const uint8_t *bytes = file->data + offset + 4;
    memcpy(file->data + offset, &(uint32_t){__builtin_bswap32((uint32_t)descriptor->size)}, 4);
    TRY(tarn_properties_set(&extras->tags, arena, TARN_DELETION_CHECKSUM_TAG, tag_of(descriptor, bytes).text,
                            err));
    uint32_t crc = __builtin_bswap32(libdeflate_crc32(0, bytes, (size_t)descriptor->size));
    return tarn_buffer_append(file, &crc, 4, err);
}

tarn_status tarn_deletion_vector_inline(tarn_deletion_vector *vector, tarn_arena *arena,
                                        const tarn_deletion_descriptor **out, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer bytes = {.budget = arena->budget};
    tarn_deletion_descriptor *descriptor;
    TRY(describe(vector, &bytes, arena, &descriptor, err));
    TRY_ALLOC(descriptor->text = z85_encode(arena, bytes.data, bytes.size), err);
    *out = descriptor;
    return TARN_OK;
}
