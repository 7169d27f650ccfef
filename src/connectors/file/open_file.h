/* The records of one file, a page at a time from its start. */
#pragma once

#include "connectors/file/listing.h"
#include "connectors/file/place.h"

typedef struct {
    Place place;
    const Expr *records;
    Texts lists;
    TableLayout table;
    const char *keep_name;
    Micros settle; /* -1 when left out */
} SourceConfig;

extern const OptionTable file_source_options;

typedef struct OpenFile OpenFile;

/* Borrows its arguments. Errors name the file, and are ERROR_UNAVAILABLE or, once it is being read,
 * ERROR_CONFLICT when someone is still writing it. */
OpenFile *open_file_new(const SourceConfig *config, const ConnectorContext *context,
                        const ListedFile *listed, GError **error);
void open_file_free(OpenFile *file);

/* Of all its bytes. */
bool open_file_digest(const OpenFile *file, uint64_t *digest, GError **error);

/* A list of up to `most` records, which `arena` keeps. It is empty only at the end. */
bool open_file_page(OpenFile *file, Arena *arena, Value names, size_t most, Value *page,
                    GError **error);

/* Of the records given so far. */
int64_t open_file_count(const OpenFile *file);
bool open_file_is_ended(const OpenFile *file);
