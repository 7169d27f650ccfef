/* The operations on the built-in directory, for the caller's tenant. A change reports the row that
 * it changed. */
#pragma once

#include "ops/ops.h"
#include "tenant/directory/sheet.h"
#include "tenant/directory/views.h"

bool ops_directory_list(Ops *ops, Entity entity, DirectoryFilter filter, Report *report,
                        GError **error);
bool ops_directory_roles(Ops *ops, Report *report, GError **error);

/* As directory_save(). A new account may be given `roles`, which end in NULL. */
bool ops_directory_save(Ops *ops, Entity entity, const char *key, Value fields, char *const *roles,
                        Report *report, GError **error);
bool ops_directory_remove(Ops *ops, Entity entity, const char *key, Report *report, GError **error);

bool ops_directory_set_role(Ops *ops, const char *username, const char *role, bool is_held,
                            Report *report, GError **error);

typedef struct {
    const char *employee, *department, *title;
    bool is_main, is_removed;
} IdentityChange;

bool ops_directory_set_identity(Ops *ops, IdentityChange change, Report *report, GError **error);

/* Reads the file's bytes itself. */
bool ops_directory_import(Ops *ops, SheetFile file, bool dry_run, Report *report, GError **error);
