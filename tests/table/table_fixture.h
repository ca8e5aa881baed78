/* A table whose log the tests write by hand or through transactions. Its data files need not exist. */
#pragma once

#include "support/fixture.h"
#include "transaction.h"

extern test_fixture fixture;
extern tarn_error err;
extern const char *root;

void table_fixture_start(void);
void table_fixture_stop(void);

/* In all JSON here, ' stands for " and ^ for a " inside a string. */
void write_log_file(const char *name, const char *lines);
void write_commit(int version, const char *lines);

/* Version 0, with the columns id long, p string (the partition column), and any `more`. */
void create_table(const char *more_fields, const char *configuration);

/* An `add` line. */
const char *add_line(const char *path, const char *partition, const char *more_members);

/* With its files loaded. It is released when the test ends. */
tarn_snapshot *open_table(int64_t version);

/* The paths of the files that may match, each followed by a space. */
const char *matching_files(const tarn_snapshot *snapshot, const tarn_predicate *predicate);

/* `column` `comparison` the value that `text` spells. */
const tarn_predicate *comparing(const tarn_snapshot *snapshot, uint32_t column, tarn_comparison comparison,
                                const char *text);
