/* The directory as people read it: rows in which keys stand for references, and no password. */
#pragma once

#include "tenant/directory/directory.h"

/* Each may be NULL or 0. Departments come as a whole tree, parents first, or by `key`. */
typedef struct {
    const char *key;
    const char *search;
    const char *within; /* an account's role, or an employee's department */
    const char *after;  /* a key */
    int64_t limit;
} DirectoryFilter;

/* Each gives a list of rows. */
bool directory_list(const Directory *directory, Entity entity, DirectoryFilter filter, Value *rows,
                    GError **error);
bool directory_roles(const Directory *directory, Value *rows, GError **error);
