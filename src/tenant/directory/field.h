/* What a value that people type into the directory may be. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef enum {
    FIELD_FREE_TEXT,
    FIELD_KEY, /* a username or a code */
    FIELD_DEPARTMENT_NAME,
    FIELD_ROLE,
    FIELD_EMAIL,
    FIELD_PHONE,
    FIELD_ORDER,
    FIELD_PASSWORD,
} FieldType;

/* Gives the value without the spaces around it, but for a password's; NULL for a blank one. `label`
 * names it in the error, which never quotes a password. */
bool field_clean(Arena *arena, FieldType type, const char *label, Text typed, const char **value,
                 GError **error);

/* Argon2id, as a PHC string. */
const char *password_hash(Arena *arena, const char *password, GError **error);
