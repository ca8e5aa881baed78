#include "protocol.h"

#include <stdlib.h>
#include <strings.h>

#define LISTED_READER_VERSION 3
#define LISTED_WRITER_VERSION 7
#define FEATURE_PREFIX "delta.feature."

static bool has_key(const tarn_schema_node *node, const char *key) {
    return tarn_properties_get(&node->properties, key);
}
static bool has_invariant(const tarn_schema_node *node) {
    return node->not_null || has_key(node, "delta.invariants");
}
static bool is_generated(const tarn_schema_node *node) {
    return has_key(node, TARN_COLUMN_GENERATED);
}
static bool is_identity(const tarn_schema_node *node) {
    return has_key(node, "delta.identity.start");
}
static bool has_default(const tarn_schema_node *node) {
    return has_key(node, TARN_COLUMN_DEFAULT);
}
static bool is_timestamp_ntz(const tarn_schema_node *node) {
    return node->id == TARN_TIMESTAMP_NTZ;
}

static bool uses_checks(const tarn_metadata *m) {
    return m->constraints.count && m->constraints.items[0].name;
}
static bool uses_mapping(const tarn_metadata *m) {
    return m->mapping != TARN_MAPPING_NONE;
}
static bool uses_v2_checkpoints(const tarn_metadata *m) {
    const char *policy = tarn_properties_get(&m->properties, "delta.checkpointPolicy");
    return policy && strcasecmp(policy, "v2") == 0;
}

/* A table uses a feature if `flag` is set, `column` holds for a column, or `table` holds. */
typedef struct {
    const char *name;
    int32_t reader_version, writer_version; /* the lowest that offer it */
    const char *flag;
    bool (*column)(const tarn_schema_node *node);
    bool (*table)(const tarn_metadata *metadata);
    enum { WRITABLE, WRITABLE_IF_UNUSED, READ_ONLY } support;
    const char *preview_name;
} feature;

/* All that Tarn can read. A variant column is refused by its type. */
static const feature features[] = {
    {"appendOnly", 1, 2, .flag = "delta.appendOnly"},
    {"invariants", 1, 2, .column = has_invariant},
    {"checkConstraints", 1, 3, .table = uses_checks},
    {"changeDataFeed", 1, 4, .flag = "delta.enableChangeDataFeed"},
    {"generatedColumns", 1, 4, .column = is_generated},
    {"columnMapping", 2, 5, .table = uses_mapping},
    {"identityColumns", 1, 6, .column = is_identity, .support = WRITABLE_IF_UNUSED},
    {"allowColumnDefaults", 1, 7, .column = has_default},
    {"deletionVectors", 3, 7, .flag = "delta.enableDeletionVectors"},
    {"domainMetadata", 1, 7},
    {"inCommitTimestamp", 1, 7, .flag = "delta.enableInCommitTimestamps"},
    {"rowTracking", 1, 7, .flag = "delta.enableRowTracking", .support = READ_ONLY},
    {"timestampNtz", 3, 7, .column = is_timestamp_ntz},
    {"typeWidening", 3, 7, .flag = "delta.enableTypeWidening", .preview_name = "typeWidening-preview"},
    {"v2Checkpoint", 3, 7, .table = uses_v2_checkpoints},
    {"vacuumProtocolCheck", 3, 7},
    {"variantShredding", 3, 7, .preview_name = "variantShredding-preview"},
    {"variantType", 3, 7, .preview_name = "variantType-preview"},
};

static const feature *find_feature(const char *name) {
    for (const feature *f = features; f < features + COUNT_OF(features); f++)
        if (strcasecmp(f->name, name) == 0 || (f->preview_name && strcasecmp(f->preview_name, name) == 0))
            return f;
    return NULL;
}

static bool is_used(const feature *f, const tarn_metadata *m) {
    return (f->flag && tarn_properties_flag(&m->properties, f->flag, false)) ||
           (f->column && tarn_schema_any(&m->root, f->column)) || (f->table && f->table(m));
}

static bool is_listed(const tarn_names *names, const feature *f) {
    for (size_t i = 0; i < names->count; i++)
        if (find_feature(names->items[i]) == f) return true;
    return false;
}

static bool offers(const tarn_protocol *protocol, const feature *f) {
    if (protocol->writer_version >= LISTED_WRITER_VERSION)
        return is_listed(&protocol->writer_features, f) || is_listed(&protocol->reader_features, f);
    return protocol->writer_version >= f->writer_version && protocol->reader_version >= f->reader_version;
}

bool tarn_protocol_has(const tarn_protocol *protocol, const char *name) {
    const feature *f = find_feature(name);
    return f && offers(protocol, f);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

tarn_status tarn_protocol_features(tarn_arena *arena, const tarn_protocol *protocol, tarn_names *out,
                                   tarn_error *err) {
    *out = (tarn_names){0};
    for (size_t i = 0; i < protocol->writer_features.count; i++)
        PUSH(*out, arena, err, protocol->writer_features.items[i]);
    for (const feature *f = features; f < features + COUNT_OF(features); f++)
        if (offers(protocol, f) && !is_listed(out, f)) PUSH(*out, arena, err, f->name);
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_names);
    return TARN_OK;
}

static tarn_status refuse_version(const char *role, int64_t version, int highest, tarn_error *err) {
    return tarn_fail(err, TARN_UNSUPPORTED, "DELTA_INVALID_PROTOCOL_VERSION",
                     "the table needs %s version %" PRId64 " of the Delta protocol; Tarn knows 1 to %d", role,
                     version, highest);
}

static tarn_status refuse_write(const char *name, tarn_error *err) {
    return tarn_fail(err, TARN_UNSUPPORTED, "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
                     "Tarn cannot write to a table that has the feature %s", name);
}

tarn_status tarn_protocol_check_read(const tarn_protocol *protocol, tarn_error *err) {
    if (protocol->reader_version < 1 || protocol->reader_version > LISTED_READER_VERSION)
        return refuse_version("reader", protocol->reader_version, LISTED_READER_VERSION, err);
    for (size_t i = 0; i < protocol->reader_features.count; i++)
        if (!find_feature(protocol->reader_features.items[i]))
            return tarn_fail(err, TARN_UNSUPPORTED, "DELTA_UNSUPPORTED_FEATURES_FOR_READ",
                             "Tarn cannot read a table that has the feature %s",
                             protocol->reader_features.items[i]);
    return TARN_OK;
}

tarn_status tarn_protocol_check_write(const tarn_protocol *protocol, const tarn_metadata *metadata,
                                      tarn_error *err) {
    TRY(tarn_protocol_check_read(protocol, err));
    if (protocol->writer_version < 1 || protocol->writer_version > LISTED_WRITER_VERSION)
        return refuse_version("writer", protocol->writer_version, LISTED_WRITER_VERSION, err);
    for (size_t i = 0; i < protocol->writer_features.count; i++) {
        const feature *f = find_feature(protocol->writer_features.items[i]);
        if (!f || f->support == READ_ONLY) return refuse_write(protocol->writer_features.items[i], err);
    }
    for (const feature *f = features; f < features + COUNT_OF(features); f++)
        if (f->support == WRITABLE_IF_UNUSED && is_used(f, metadata)) return refuse_write(f->name, err);
    return TARN_OK;
}

/* A bit for each of `features`, and the versions that the properties ask for. */
typedef struct {
    uint32_t features;
    int64_t reader_version, writer_version;
} needs;

static tarn_status take_needs(tarn_metadata *m, needs *out, tarn_error *err) {
    tarn_properties *properties = &m->properties;
    *out = (needs){0, tarn_properties_integer(properties, "delta.minReaderVersion", 1),
                   tarn_properties_integer(properties, "delta.minWriterVersion", 1)};
    tarn_properties_remove(properties, "delta.minReaderVersion");
    tarn_properties_remove(properties, "delta.minWriterVersion");
    if (out->reader_version > LISTED_READER_VERSION)
        return refuse_version("reader", out->reader_version, LISTED_READER_VERSION, err);
    if (out->writer_version > LISTED_WRITER_VERSION)
        return refuse_version("writer", out->writer_version, LISTED_WRITER_VERSION, err);
    for (size_t i = properties->count; i-- > 0;) {
        const char *key = properties->items[i].key;
        if (strncasecmp(key, FEATURE_PREFIX, strlen(FEATURE_PREFIX)) != 0) continue;
        const feature *f = find_feature(key + strlen(FEATURE_PREFIX));
        if (!f) return refuse_write(key + strlen(FEATURE_PREFIX), err);
        out->features |= 1U << (f - features);
        tarn_properties_remove(properties, key);
    }
    for (size_t i = 0; i < COUNT_OF(features); i++) out->features |= (uint32_t)is_used(&features[i], m) << i;
    return TARN_OK;
}

tarn_status tarn_protocol_raise(tarn_arena *arena, tarn_protocol *protocol, tarn_metadata *metadata,
                                bool *changed, tarn_error *err) {
    needs wanted;
    TRY(take_needs(metadata, &wanted, err));
    /* Like other engines, start at writer version 2. */
    tarn_protocol old = protocol->writer_version ? *protocol : (tarn_protocol){1, 2};
    tarn_protocol raised = {(int32_t)MAX(old.reader_version, wanted.reader_version),
                            (int32_t)MAX(old.writer_version, wanted.writer_version)};
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        if (!(wanted.features >> i & 1)) continue;
        raised.reader_version = MAX(raised.reader_version, features[i].reader_version);
        raised.writer_version = MAX(raised.writer_version, features[i].writer_version);
    }
    if (raised.reader_version == LISTED_READER_VERSION) raised.writer_version = LISTED_WRITER_VERSION;
    if (raised.writer_version == LISTED_WRITER_VERSION) {
        /* What the old version implied must be listed, or other writers stop honouring it. */
        TRY(tarn_protocol_features(arena, &old, &raised.writer_features, err));
        for (size_t i = 0; i < COUNT_OF(features); i++)
            if (wanted.features >> i & 1 && !is_listed(&raised.writer_features, &features[i]))
                PUSH(raised.writer_features, arena, err, features[i].name);
    }
    for (size_t i = 0; raised.reader_version == LISTED_READER_VERSION && i < raised.writer_features.count;
         i++) {
        const feature *f = find_feature(raised.writer_features.items[i]);
        if (f && f->reader_version > 1)
            PUSH(raised.reader_features, arena, err, raised.writer_features.items[i]);
    }
    *changed = raised.reader_version != protocol->reader_version ||
               raised.writer_version != protocol->writer_version ||
               raised.writer_features.count != protocol->writer_features.count;
    if (*changed) *protocol = raised;
    return tarn_protocol_check_write(protocol, metadata, err);
}
