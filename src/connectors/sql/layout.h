/* A target's definition, bound to the tables that the database really has. */
#pragma once

#include "connectors/sql/catalog.h"

typedef enum { ACTION_AUTO, ACTION_UPSERT, ACTION_UPDATE, ACTION_DELETE } Action;

typedef struct {
    const char *table;
    Texts key;
    const char *column;
} ReferenceConfig;

typedef struct {
    Delivery delivery;
    Address address;
    const char *table;
    Texts key;
    Items refs;
    Action action;
} SqlTargetConfig;

/* A column whose value is looked up in a table by what the record gives. */
typedef struct {
    const SqlColumn *column;
    Table table;
    Columns key;
    Columns gives; /* one */
} Reference;

typedef struct {
    Session *session;
    Action action;   /* never ACTION_AUTO */
    bool is_removal; /* a row that is not there is as good as done */
    Table table;
    Columns key;
    Columns answer;  /* the primary key, or else `key` */
    Columns ordered; /* all, with `key` first */
    Reference *references;
    size_t reference_count;
} Layout;

Action layout_action(const SqlTargetConfig *config);

bool layout_read(Layout *layout, Session *session, const SqlTargetConfig *config, Arena *arena,
                 GError **error);

/* NULL if the column is no reference. */
const Reference *layout_reference(const Layout *layout, const SqlColumn *column);
