/* Prints a report's rows on stdout: as JSON lines, or as tables that line up in any script. */
#pragma once

#include "ops/report.h"

typedef struct {
    Report report;
    bool json;
    const Column *columns; /* of the table being gathered */
    Arena *arena;
    GPtrArray *cells;
    GString *out;
    bool has_printed;
} Printer;

void printer_init(Printer *printer, bool json);

/* Prints the table being gathered, so that other text can follow it. */
void printer_flush(Printer *printer);

/* Prints what is left. False when stdout could not take it all. */
bool printer_finish(Printer *printer, GError **error);

/* Cuts text to the width of the terminal on `fd`. */
const char *fit_terminal(Arena *arena, int fd, const char *text);
