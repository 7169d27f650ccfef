/* One tenant's part of the built-in directory, on the master. Things are named by their keys, in
 * any letter case: an account by its username, a department and an employee by their codes. */
#pragma once

#include "data/value.h"
#include "net/postgres.h"

typedef struct {
    Postgres *master;
    Arena *arena;
    const char *tenant; /* its ID, which every statement takes as $1 */
} Directory;

/* Runs `sql` with the tenant as $1 and then `values`, of which NULL is SQL's NULL. */
PGresult *directory_query(const Directory *directory, const char *sql, const char *const *values,
                          size_t count, GError **error);

#define DIRECTORY_QUERY(directory, error, sql, ...)                                                \
    directory_query(directory, sql, (const char *[]){ NULL, __VA_ARGS__ } + 1,                     \
                    sizeof((const char *[]){ NULL, __VA_ARGS__ }) / sizeof(char *) - 1, error)

/* Changes go between these two. One tenant's take turns, and reach it with `author` as their
 * sourceUser. */
bool directory_begin(const Directory *directory, const char *author, GError **error);
bool directory_commit(const Directory *directory, GError **error);

typedef enum { ACCOUNT, DEPARTMENT, EMPLOYEE } Entity;

/* `fields` is an object of texts under the names that the entity's rows have; an empty one clears
 * its field. *key is that of the row to change, or NULL to add one, and becomes the row's key. */
bool directory_save(const Directory *directory, Entity entity, const char **key, Value fields,
                    GError **error);
bool directory_remove(const Directory *directory, Entity entity, const char *key, GError **error);

bool directory_set_role(const Directory *directory, const char *username, const char *role,
                        bool is_held, GError **error);

/* Puts an employee in a department, or changes the post. A `title` of NULL stays as it is. */
bool directory_set_identity(const Directory *directory, const char *employee,
                            const char *department, const char *title, bool is_main,
                            GError **error);
bool directory_remove_identity(const Directory *directory, const char *employee,
                               const char *department, GError **error);

/* Gives each employee's identities the employee's account, and exactly one of them as the main one:
 * of the employee with the ID `only`, or of all. */
bool directory_tidy_identities(const Directory *directory, const char *only, GError **error);

/* The ID of the row with that key; or NULL, with ERROR_NOT_FOUND. */
const char *directory_find(const Directory *directory, Entity entity, const char *key,
                           GError **error);
