/* Brings a spreadsheet's people into the directory: all of them, or none. It adds and changes, and
 * never removes. A blank cell leaves its field alone, and so does a password where there is one. */
#pragma once

#include "tenant/directory/directory.h"
#include "tenant/directory/sheet.h"

typedef struct {
    const GArray *rows; /* of SheetRows */
    const char *author;
    bool dry_run;
    const Cancel *stop;
    void (*progress)(const char *line); /* may be NULL */
} Import;

/* Gives a list of { kind, added, changed }. */
bool directory_import(const Directory *directory, const Import *import, Value *counts,
                      GError **error);
