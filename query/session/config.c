#include "session/config.h"

#include <strings.h>

#include "core/value_text.h"
#include "optimize/optimize.h"
#include "tarn/tarn.h"

typedef enum {
    FLAG,
    COUNT,
    FACTOR,
    SIZE,
    SIZE_OR_OFF,
    TEXT,
    ZONE,
    CODEC,
    RULES,
    OVERWRITE_MODE,
    STRATEGY
} value_kind;

typedef struct {
    tarn_setting about;
    value_kind kind;
    size_t offset;
} setting;

#define ENGINE(member) offsetof(tarn_config, engine.member)

/* A size or count whose default is empty is Tarn's to choose. */
static const setting settings[] = {
    {{"spark.sql.ansi.enabled", "true",
      "Overflow, division by zero and bad casts are errors; false gives null or wraps."},
     FLAG,
     ENGINE(ansi)},
    {{"spark.sql.session.timeZone", "UTC", "The zone in which timestamps are read and shown."},
     ZONE,
     ENGINE(time_zone)},
    {{"spark.sql.variable.substitute", "true", "Replace variables in statements by their values."},
     FLAG,
     offsetof(tarn_config, substitutes)},
    {{"spark.sql.parquet.mergeSchema", "false",
      "A folder of Parquet files has the columns of all its files."},
     FLAG,
     ENGINE(merge_parquet_schemas)},
    {{"spark.sql.parquet.compression.codec", "snappy",
      "For new files: snappy, zstd, gzip, brotli, lz4 or none."},
     CODEC,
     ENGINE(parquet_codec)},
    {{"spark.sql.sources.partitionOverwriteMode", "static",
      "With dynamic, an overwrite replaces only the partitions that get rows."},
     OVERWRITE_MODE,
     ENGINE(dynamic_overwrite)},
    {{"spark.databricks.delta.schema.autoMerge.enabled", "false",
      "A write adds the columns that the table lacks."},
     FLAG,
     ENGINE(merge_table_schema)},
    {{"spark.databricks.delta.retentionDurationCheck.enabled", "true",
      "False lets VACUUM keep less than the table's own retention."},
     FLAG,
     ENGINE(check_retention)},
    {{"spark.databricks.delta.commitInfo.userMetadata", "", "Text to record with each commit."},
     TEXT,
     offsetof(tarn_config, user_metadata)},
    {{"spark.sql.cteRecursionLevelLimit", "100", "The most rounds of a recursive CTE."},
     COUNT,
     ENGINE(recursion_limit)},
    {{"spark.sql.shuffle.partitions", "", "Partitions of a partitioned join or aggregate."},
     COUNT,
     ENGINE(shuffle_partitions)},
    {{"spark.sql.autoBroadcastJoinThreshold", "",
      "The largest side of a join to hold in one hash table; -1 for none."},
     SIZE_OR_OFF,
     ENGINE(broadcast_bytes)},
    {{"spark.sql.files.maxPartitionBytes", "", "The most bytes of files in one task."},
     SIZE,
     ENGINE(split_bytes)},
    {{"spark.sql.files.openCostInBytes", "", "What opening a file counts as, when small files share a task."},
     SIZE,
     ENGINE(open_cost_bytes)},
    {{"spark.sql.files.minPartitionNum", "", "The fewest tasks to split a scan into."},
     COUNT,
     ENGINE(min_splits)},
    {{"spark.shuffle.spill.compress", "true", "Compress what spills to disk."},
     FLAG,
     ENGINE(compress_spills)},
    {{"spark.sql.adaptive.enabled", "true", "Adapt a plan to the sizes measured while it runs."},
     FLAG,
     ENGINE(adaptive)},
    {{"spark.sql.adaptive.autoBroadcastJoinThreshold", "",
      "Takes the place of spark.sql.autoBroadcastJoinThreshold while adapting."},
     SIZE_OR_OFF,
     ENGINE(adaptive_broadcast_bytes)},
    {{"spark.sql.adaptive.advisoryPartitionSizeInBytes", "",
      "The size to aim at for a task of a partitioned join, and for a round of buckets."},
     SIZE,
     ENGINE(advisory_bytes)},
    {{"spark.sql.adaptive.coalescePartitions.enabled", "true",
      "Small neighbouring partitions make one task."},
     FLAG,
     ENGINE(coalesce)},
    {{"spark.sql.adaptive.coalescePartitions.parallelismFirst", "true",
      "Leave enough tasks for every thread, even below the advisory size."},
     FLAG,
     ENGINE(parallelism_first)},
    {{"spark.sql.adaptive.coalescePartitions.initialPartitionNum", "",
      "Partitions of a join before they are coalesced."},
     COUNT,
     ENGINE(initial_partitions)},
    {{"spark.sql.adaptive.coalescePartitions.minPartitionNum", "", "The fewest tasks to coalesce to."},
     COUNT,
     ENGINE(min_partitions)},
    {{"spark.sql.adaptive.coalescePartitions.minPartitionSize", "", "The least size to coalesce to."},
     SIZE,
     ENGINE(min_partition_bytes)},
    {{"spark.sql.adaptive.skewJoin.enabled", "true", "A skewed partition of a join makes several tasks."},
     FLAG,
     ENGINE(split_skew)},
    {{"spark.sql.adaptive.skewJoin.skewedPartitionFactor", "",
      "A partition is skewed above this many times the median."},
     FACTOR,
     ENGINE(skew_factor)},
    {{"spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "",
      "The least size of a skewed partition."},
     SIZE,
     ENGINE(skew_bytes)},
    {{"tarn.commit.maxRetries", "30", "How often a statement that lost a conflict is run again."},
     COUNT,
     offsetof(tarn_config, commit_retries)},
    {{"tarn.profile.enabled", "true", "Keep the profiles of recent statements in the warehouse."},
     FLAG,
     offsetof(tarn_config, keeps_profiles)},
    {{"tarn.cpu.simd", "true", "False uses the portable kernels."}, FLAG, ENGINE(simd)},
    {{"tarn.io.uring", "true", "False uses plain reads."}, FLAG, ENGINE(uring)},
    {{"tarn.scan.pruning", "true", "False reads files, row groups and pages that statistics rule out."},
     FLAG,
     ENGINE(pruning)},
    {{"tarn.optimizer.disabledRules", "", "Optimizer rules to skip: names with commas, or all."},
     RULES,
     ENGINE(disabled_rules)},
    {{"tarn.join.strategy", "auto", "Force joins to be broadcast, partitioned or merge."},
     STRATEGY,
     ENGINE(join_strategy)},
    {{"tarn.exec.batchRows", "", "For tests: cut batches to this many rows."}, COUNT, ENGINE(batch_rows)},
    {{"tarn.exec.forceSpill", "false", "For tests: spill as if memory were short."},
     FLAG,
     ENGINE(force_spill)},
};

/* Spark's keys that change results, with the one behaviour that Tarn has. */
static const tarn_pair fixed_settings[] = {
    {"spark.sql.caseSensitive", "false"},
    {"spark.sql.crossJoin.enabled", "true"},
    {"spark.sql.storeAssignmentPolicy", "ANSI"},
    {"spark.sql.legacy.timeParserPolicy", "CORRECTED"},
    {"spark.sql.mapKeyDedupPolicy", "EXCEPTION"},
    {"spark.sql.timestampType", "TIMESTAMP_LTZ"},
    {"spark.sql.decimalOperations.allowPrecisionLoss", "true"},
    {"spark.sql.groupByOrdinal", "true"},
    {"spark.sql.orderByOrdinal", "true"},
    {"spark.sql.groupByAliases", "true"},
    {"spark.sql.parser.escapedStringLiterals", "false"},
    {"spark.sql.parser.quotedRegexColumnNames", "false"},
    {"spark.sql.files.ignoreCorruptFiles", "false"},
    {"spark.sql.files.ignoreMissingFiles", "false"},
    {"spark.sql.parquet.binaryAsString", "false"},
    {"spark.sql.parquet.int96AsTimestamp", "true"},
    {"spark.sql.parquet.writeLegacyFormat", "false"},
    {"spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS"},
    {"spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED"},
    {"spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED"},
    {"spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED"},
    {"spark.sql.parquet.int96RebaseModeInRead", "CORRECTED"},
    {"spark.sql.sources.partitionColumnTypeInference.enabled", "true"},
    {"spark.sql.sources.default", "delta"},
};

/* What follows "spark.sql." or "spark.databricks." in keys that only tune Spark itself. Any other key there
 * may change results. */
static const char *const tuning_prefixes[] = {
    "adaptive.",
    "analyzer.maxIterations",
    "constraintPropagation.",
    "broadcast",
    "bucketing.",
    "catalog.",
    "catalogImplementation",
    "cbo.",
    "codegen.",
    "debug.",
    "exchange.",
    "execution.",
    "extensions",
    "files.maxPartitionNum",
    "files.maxRecordsPerFile",
    "hive.",
    "inMemoryColumnarStorage.",
    "join.",
    "maxPlanStringLength",
    "objectHashAggregate.",
    "optimizer.",
    "orc.",
    "parquet.aggregatePushdown",
    "parquet.columnarReaderBatchSize",
    "parquet.enable",
    "parquet.filterPushdown",
    "parquet.output.committer",
    "repl.",
    "shuffle.",
    "sort.",
    "sources.bucketing.",
    "sources.commitProtocolClass",
    "sources.parallelPartitionDiscovery.",
    "statistics.",
    "streaming.",
    "thriftServer.",
    "ui.",
    "windowExec.",
    "delta.autoCompact.",
    "delta.merge.enableLowShuffle",
    "delta.merge.repartitionBeforeWrite.",
    "delta.vacuum.parallelDelete.",
    "delta.optimizeWrite.",
    "delta.optimize.",
    "delta.snapshotPartitions",
    "io.cache.",
};

const tarn_setting *tarn_setting_at(size_t index) {
    return index < COUNT_OF(settings) ? &settings[index].about : NULL;
}

static const setting *find_setting(const char *key) {
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (strcasecmp(settings[i].about.key, key) == 0) return &settings[i];
    return NULL;
}

static const char *fixed_value(const char *key) {
    for (size_t i = 0; i < COUNT_OF(fixed_settings); i++)
        if (strcasecmp(fixed_settings[i].key, key) == 0) return fixed_settings[i].value;
    return NULL;
}

bool tarn_config_reads(const char *key) {
    return find_setting(key) || fixed_value(key);
}

static const char *after_prefix(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool tarn_parse_size(const char *text, int64_t *bytes) {
    size_t digits = strspn(text, "0123456789.");
    const char *unit = text + digits + strspn(text + digits, " ");
    static const char multiples[] = "kmgtp";
    const char *multiple = *unit ? strchr(multiples, *unit | 0x20) : NULL;
    if (multiple) unit += 1 + (unit[1] == 'i');
    double number;
    if ((*unit && strcasecmp(unit, "b") != 0) || tarn_parse_double(text, digits, &number)) return false;
    if (multiple) number = ldexp(number, 10 * (int)(multiple - multiples + 1));
    if (number >= 0x1p62) return false;
    *bytes = (int64_t)number;
    return true;
}

/* The place of `text` in a list with commas, or -1. */
static int choice(const char *text, const char *choices) {
    for (int place = 0; *choices; place++) {
        size_t length = strcspn(choices, ",");
        if (length == strlen(text) && strncasecmp(text, choices, length) == 0) return place;
        choices += length + strspn(choices + length, ", ");
    }
    return -1;
}

static tarn_status check_rules(const char *text, tarn_error *err) {
    while (strcmp(text, "all") != 0 && *(text += strspn(text, ", "))) {
        size_t length = strcspn(text, ", "), i = 0;
        const char *rule;
        while ((rule = tarn_rule_name(i)) && (strlen(rule) != length || strncmp(rule, text, length) != 0))
            i++;
        if (!rule) {
            tarn_error_set(err, "INVALID_CONF_VALUE", "there is no rule %.*s; the rules are", (int)length,
                           text);
            for (i = 0; (rule = tarn_rule_name(i)); i++) tarn_error_append(err, "%s %s", i ? "," : "", rule);
            return TARN_INVALID;
        }
        text += length;
    }
    return TARN_OK;
}

static tarn_status refuse_value(const setting *s, const char *text, const char *wanted, tarn_error *err) {
    return tarn_fail(err, TARN_INVALID, "INVALID_CONF_VALUE", "%s cannot be '%.200s'; it takes %s",
                     s->about.key, text, wanted);
}

static tarn_status apply_number(const setting *s, const char *text, int64_t *out, tarn_error *err) {
    int64_t number = 0;
    if (s->kind == SIZE_OR_OFF && strcmp(text, "-1") == 0) {
        number = -1;
    } else if (!*text && !*s->about.default_value) {
        number = 0;
    } else if (s->kind != COUNT) {
        if (!tarn_parse_size(text, &number)) return refuse_value(s, text, "a size such as 64MB", err);
    } else if (tarn_parse_integer(text, strlen(text), &number) || number < 0 || number > INT32_MAX) {
        return refuse_value(s, text, "a whole number that is not negative", err);
    }
    *out = number;
    return TARN_OK;
}

static tarn_status apply_factor(const setting *s, const char *text, double *out, tarn_error *err) {
    double factor = 0;
    if (*text && (tarn_parse_double(text, strlen(text), &factor) || !(factor > 0 && factor < 1e9)))
        return refuse_value(s, text, "a number above zero", err);
    *out = factor;
    return TARN_OK;
}

/* `text` lasts as long as the configuration. A failure changes nothing. */
static tarn_status apply(tarn_config *config, const setting *s, const char *text, tarn_error *err) {
    static const char *const choices[] = {[FLAG] = "false, true",
                                          [CODEC] =
                                              "snappy, zstd, gzip, brotli, lz4, lz4_raw, none, uncompressed",
                                          [OVERWRITE_MODE] = "static, dynamic",
                                          [STRATEGY] = "auto, broadcast, partitioned, merge"};
    void *member = (char *)config + s->offset;
    int place = choices[s->kind] ? choice(text, choices[s->kind]) : 0;
    if (place < 0) return refuse_value(s, text, choices[s->kind], err);
    if (s->kind == RULES) TRY(check_rules(text, err));
    switch (s->kind) {
    case FLAG:
    case OVERWRITE_MODE: *(bool *)member = place; return TARN_OK;
    case STRATEGY: *(tarn_join_strategy *)member = (tarn_join_strategy)place; return TARN_OK;
    case FACTOR: return apply_factor(s, text, member, err);
    case ZONE: return tarn_time_zone_load(config->arena, text, strlen(text), member, err);
    case TEXT:
    case CODEC:
    case RULES: *(const char **)member = text; return TARN_OK;
    default: return apply_number(s, text, member, err);
    }
}

tarn_status tarn_config_init(tarn_config *config, tarn_arena *arena, tarn_error *err) {
    *config = (tarn_config){.arena = arena};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        TRY(apply(config, &settings[i], settings[i].about.default_value, err));
    return TARN_OK;
}

static tarn_status refuse_key(const char *key, const char *why, tarn_error *err) {
    tarn_error_set(err, "SQL_CONF_NOT_FOUND", "%.200s %s", key, why);
    tarn_suggestions nearest = {.wanted = key};
    for (size_t i = 0; i < COUNT_OF(settings); i++) tarn_suggestions_offer(&nearest, settings[i].about.key);
    nearest.count = nearest.distances[0] <= strlen(key) / 3;
    tarn_suggestions_append(&nearest, err);
    if (!nearest.count) tarn_error_append(err, "; SET -v lists the settings");
    return TARN_INVALID;
}

static tarn_status check_foreign_key(const char *key, const char *value, bool *ignored, tarn_error *err) {
    if (after_prefix(key, "tarn.")) return refuse_key(key, "is not a setting", err);
    const char *fixed = fixed_value(key);
    if (fixed && strcasecmp(fixed, value) != 0)
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "%s=%.200s is not supported; it is always %s", key, value, fixed);
    *ignored = !fixed;
    const char *rest = after_prefix(key, "spark.sql.");
    if (!rest) rest = after_prefix(key, "spark.databricks.");
    if (fixed || !rest) return TARN_OK;
    for (size_t i = 0; i < COUNT_OF(tuning_prefixes); i++)
        if (after_prefix(rest, tuning_prefixes[i])) return TARN_OK;
    return refuse_key(key, "is not supported, and ignoring it could change results", err);
}

tarn_status tarn_config_set(tarn_config *config, tarn_properties *layer, const char *key, const char *value,
                            bool *ignored, tarn_error *err) {
    const setting *s = find_setting(key);
    tarn_config changed = *config;
    *ignored = false;
    if (s) {
        TRY_ALLOC(value = tarn_arena_strdup(config->arena, value), err);
        TRY(apply(&changed, s, value, err));
    } else {
        TRY(check_foreign_key(key, value, ignored, err));
    }
    TRY(tarn_properties_set(layer, config->arena, s ? s->about.key : key, value, err));
    changed.base = config->base;
    changed.set = config->set;
    *config = changed;
    return TARN_OK;
}

tarn_status tarn_config_get(const tarn_config *config, const char *key, const char **out, tarn_error *err) {
    const setting *s = find_setting(key);
    if (s) key = s->about.key;
    if (!s && after_prefix(key, "tarn.")) return refuse_key(key, "is not a setting", err);
    *out = tarn_properties_get(&config->set, key);
    if (!*out) *out = tarn_properties_get(&config->base, key);
    if (!*out) *out = s ? s->about.default_value : fixed_value(key);
    return TARN_OK;
}

tarn_status tarn_config_reset(tarn_config *config, const char *key, tarn_error *err) {
    while (!key && config->set.count) TRY(tarn_config_reset(config, config->set.items[0].key, err));
    if (!key) return TARN_OK;
    const setting *s = find_setting(key);
    tarn_properties_remove(&config->set, s ? s->about.key : key);
    const char *value;
    TRY(tarn_config_get(config, key, &value, err));
    return s ? apply(config, s, value, err) : TARN_OK;
}
