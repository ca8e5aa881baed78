/* Finding tables and views, beyond what commands/command.h offers. */
#pragma once

#include "session/session.h"

/* A view's properties, as lists of quoted names: its columns, and those that its query gave when it was
 * made. */
#define TARN_VIEW_COLUMNS "columns"
#define TARN_VIEW_QUERY_COLUMNS "queryColumns"
#define TARN_VIEW_DATABASE "database" /* the current one when it was made */
#define TARN_VIEW_USES_PREFIX "uses." /* then the label of a temporary view that it names */

/* Like tarn_locate, for a name in the statement (`scope` is NULL) or in a view. */
MUST_USE tarn_status tarn_locate_in(tarn_query *q, const tarn_ast_table *name, const tarn_view_scope *scope,
                                    tarn_place *out);

/* Like tarn_locate, but a temporary view does not hide the catalog's entry. */
MUST_USE tarn_status tarn_locate_lasting(tarn_query *q, const tarn_ast_table *name, tarn_place *out);

/* Like tarn_locate, but it is an error if the catalog has nothing of that name. */
MUST_USE tarn_status tarn_locate_existing(tarn_query *q, const tarn_ast_table *name, tarn_place *out);
MUST_USE tarn_status tarn_fail_missing_table(tarn_query *q, const tarn_place *place, tarn_position position);

/* `name` is NULL for the current database. */
MUST_USE tarn_status tarn_find_database(tarn_query *q, const char *name, tarn_position position,
                                        const tarn_catalog_entry **out);

/* Enters a table or view in place of `found`, which may be NULL. If a rival took the name this is
 * TARN_CONFLICT, so that the next attempt does what the statement says about an existing one. It cannot be
 * cancelled. */
MUST_USE tarn_status tarn_put_entry(tarn_query *q, const tarn_catalog_entry *found,
                                    const tarn_catalog_entry *entry);

/* The place in the session's list, or NULL. `database` is "" or TARN_GLOBAL_TEMP. */
const tarn_catalog_entry **tarn_find_temporary_view(const tarn_query *q, const char *database,
                                                    const char *name);

/* Whether the catalog has an entry there, or the path holds a Delta table. */
MUST_USE tarn_status tarn_place_is_taken(tarn_query *q, const tarn_place *place, bool *out);
bool tarn_place_is_delta(const tarn_query *q, const tarn_place *place);
MUST_USE tarn_status tarn_open_place(tarn_query *q, const tarn_place *place, const tarn_ast_table *name,
                                     tarn_opened_table *out);

/* A relation over one of the statement's snapshots, which from now on counts as read. */
MUST_USE tarn_status tarn_query_table(tarn_query *q, tarn_snapshot *snapshot, const tarn_relation **out);

/* The plan of SELECT * FROM `name`. */
MUST_USE tarn_status tarn_plan_of_table(tarn_query *q, const tarn_ast_table *name, tarn_plan **out);
