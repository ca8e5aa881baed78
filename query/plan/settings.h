/* A session's settings, as the engine reads them. session/ holds their keys, defaults and parsing. */
#pragma once

#include "core/base.h"

typedef struct tarn_time_zone tarn_time_zone;

typedef enum {
    TARN_JOIN_AUTO,
    TARN_JOIN_BROADCAST,
    TARN_JOIN_PARTITIONED,
    TARN_JOIN_MERGE
} tarn_join_strategy;

/* A size or count of 0 means that Tarn chooses. */
typedef struct {
    bool ansi;                       /* spark.sql.ansi.enabled */
    const tarn_time_zone *time_zone; /* spark.sql.session.timeZone */
    bool merge_parquet_schemas;      /* spark.sql.parquet.mergeSchema */
    bool dynamic_overwrite;          /* spark.sql.sources.partitionOverwriteMode */
    bool merge_table_schema;         /* spark.databricks.delta.schema.autoMerge.enabled */
    bool check_retention;            /* spark.databricks.delta.retentionDurationCheck.enabled */
    const char *parquet_codec;       /* spark.sql.parquet.compression.codec */
    int64_t recursion_limit;         /* spark.sql.cteRecursionLevelLimit */

    int64_t shuffle_partitions; /* spark.sql.shuffle.partitions */
    int64_t broadcast_bytes;    /* spark.sql.autoBroadcastJoinThreshold; -1 never broadcasts */
    int64_t split_bytes;        /* spark.sql.files.maxPartitionBytes */
    int64_t open_cost_bytes;    /* spark.sql.files.openCostInBytes */
    int64_t min_splits;         /* spark.sql.files.minPartitionNum */
    bool compress_spills;       /* spark.shuffle.spill.compress */
    bool adaptive;              /* spark.sql.adaptive.enabled */

    /* Under spark.sql.adaptive. */
    int64_t adaptive_broadcast_bytes; /* autoBroadcastJoinThreshold; -1 never broadcasts */
    int64_t advisory_bytes;           /* advisoryPartitionSizeInBytes */
    bool coalesce;                    /* coalescePartitions.enabled */
    bool parallelism_first;           /* coalescePartitions.parallelismFirst */
    int64_t initial_partitions;       /* coalescePartitions.initialPartitionNum */
    int64_t min_partitions;           /* coalescePartitions.minPartitionNum */
    int64_t min_partition_bytes;      /* coalescePartitions.minPartitionSize */
    bool split_skew;                  /* skewJoin.enabled */
    double skew_factor;               /* skewJoin.skewedPartitionFactor */
    int64_t skew_bytes;               /* skewJoin.skewedPartitionThresholdInBytes */

    const char *current_database;     /* USE */
    const char *temp_folder;          /* where work spills */
    bool simd;                        /* tarn.cpu.simd */
    bool uring;                       /* tarn.io.uring */
    bool pruning;                     /* tarn.scan.pruning */
    const char *disabled_rules;       /* tarn.optimizer.disabledRules: names with commas, or "all" */
    tarn_join_strategy join_strategy; /* tarn.join.strategy */
    int64_t batch_rows;               /* tarn.exec.batchRows: sources' batches are cut to this, for tests */
    bool force_spill;                 /* tarn.exec.forceSpill, for tests */
} tarn_settings;
