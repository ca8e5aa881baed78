/* The databases, tables and views of a warehouse. Every change is atomic and durable, across processes. */
#pragma once

#include "io/store.h"
#include "properties.h"

#define TARN_DEFAULT_DATABASE "default" /* always exists */
#define TARN_CATALOG_FOLDER "_tarn_catalog"
#define TARN_MAX_NAME_BYTES 128

typedef enum {
    TARN_CATALOG_DATABASE,
    TARN_CATALOG_MANAGED,  /* a table in the warehouse, whose files go when it is dropped */
    TARN_CATALOG_EXTERNAL, /* a table at a LOCATION, whose files stay */
    TARN_CATALOG_VIEW,
} tarn_catalog_kind;

/* Names match in any ASCII case, and are kept in lower case. Text that does not apply is NULL. */
typedef struct {
    tarn_catalog_kind kind;
    const char *database;
    const char *name;     /* NULL for a database */
    const char *location; /* a whole path; stored relative to the warehouse if it is inside */
    const char *table_id; /* a Delta table's, from its metadata */
    const char *format;   /* "delta", or the format of an external table's plain files */
    const char *text;     /* a view's query; the column definitions of a table of plain files */
    const char *comment;
    tarn_properties properties; /* also what a view or plain files need: column names, options */
    int64_t created_millis;     /* set by the catalog */
} tarn_catalog_entry;

typedef TARN_LIST(const tarn_catalog_entry *) tarn_catalog_entries;

/* One thread at a time. Entries that it hands out never change, and last as long as the catalog. */
typedef struct tarn_catalog tarn_catalog;

/* Does no I/O: call tarn_catalog_refresh before looking anything up. The first change makes the folder. */
MUST_USE tarn_status tarn_catalog_new(tarn_budget *budget, const char *warehouse, tarn_catalog **out,
                                      tarn_error *err);
void tarn_catalog_freep(tarn_catalog **catalog); /* accepts a pointer to NULL */

/* Reads what has changed since the last call; one failed open when nothing has. */
MUST_USE tarn_status tarn_catalog_refresh(tarn_catalog *catalog, const tarn_env *env, tarn_error *err);

/* A table or view, or with a NULL `name` the database. NULL if there is none. */
const tarn_catalog_entry *tarn_catalog_find(const tarn_catalog *catalog, const char *database,
                                            const char *name);

/* A database's tables and views, or with a NULL `database` the databases; sorted by name. */
MUST_USE tarn_status tarn_catalog_list(const tarn_catalog *catalog, const char *database, tarn_arena *arena,
                                       tarn_catalog_entries *out, tarn_error *err);

/* The folder for a new managed table: empty, and never used before. Commit the table's first version there,
 * then call tarn_catalog_create; if a rival took the name meanwhile, retract that version. */
MUST_USE tarn_status tarn_catalog_new_location(tarn_catalog *catalog, const tarn_env *env,
                                               const char *database, const char *name, tarn_arena *arena,
                                               const char **out, tarn_error *err);

/* Removes, if it can, the files that the latest change left by crashing during a drop. Every change does this
 * first. The files of `coming`, an entry that is about to be made, stay; it may be NULL. */
void tarn_catalog_finish_drops(const tarn_catalog *catalog, const tarn_env *env,
                               const tarn_catalog_entry *coming);

/* The changes. Each is checked against the very latest state, and fails with Spark's error class: TARN_EXISTS
 * if the new name is taken, TARN_NOT_FOUND if the database is missing. Those that take an entry that was
 * found fail with TARN_CONFLICT if a rival has changed or dropped it since. New entries are copied. */
MUST_USE tarn_status tarn_catalog_create(tarn_catalog *catalog, const tarn_env *env,
                                         const tarn_catalog_entry *entry, tarn_error *err);

/* Puts `entry` in place of `found`. Under another name this is a rename, which moves no files. */
MUST_USE tarn_status tarn_catalog_replace(tarn_catalog *catalog, const tarn_env *env,
                                          const tarn_catalog_entry *found, const tarn_catalog_entry *entry,
                                          tarn_error *err);

/* Also removes the files of managed tables. A database that holds anything needs `cascade`. */
MUST_USE tarn_status tarn_catalog_drop(tarn_catalog *catalog, const tarn_env *env,
                                       const tarn_catalog_entry *found, bool cascade, tarn_error *err);
