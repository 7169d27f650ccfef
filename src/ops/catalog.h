/* The definitions that have been applied. Each is a document whose kind and name are its own. */
#pragma once

#include "ops/ops.h"

DocumentKey catalog_key(const Definition *definition);

/* The body under which a definition is saved, with `source` as its text. */
Text catalog_encode(Arena *arena, const Definition *definition, Text source);
Definition *catalog_decode(Ops *ops, const Document *document, GError **error);

/* A definition's text as it was saved, without reading it. */
bool catalog_source(Arena *arena, const Document *document, Text *source, GError **error);

/* Where it came from, likewise. */
bool catalog_origin(Arena *arena, const Document *document, Origin *origin, GError **error);

/* The latest of each, for the caller's tenant or all; `type` and `name` may be NULL. Gives
 * ERROR_NOT_FOUND when a name matches none. */
bool catalog_documents(Ops *ops, Arena *arena, const DefinitionType *type, const char *name,
                       Document **documents, size_t *count, GError **error);

/* The same, read. Returns an array that frees them, or NULL. */
GPtrArray *catalog_list(Ops *ops, const DefinitionType *type, const char *name, GError **error);

/* One that another definition names: from ops->unapplied, or else from the store. The caller frees
 * it. NULL with ERROR_NOT_FOUND when there is none. */
Definition *catalog_get(Ops *ops, DocumentKey key, GError **error);

/* The same for any version, compiled with `tables` in place of its own tables of those names. */
Definition *catalog_get_version(Ops *ops, DocumentKey key, int64_t version, Value tables,
                                GError **error);

/* Adds the name and the text of each applied vendor to `sources`. */
bool catalog_vendors(void *ops, Builder *sources, GError **error);

/* Reads files, and gives each definition its tenant: a copy for each, under --all-tenants. */
GPtrArray *catalog_read_files(Ops *ops, char *const *paths, GError **error);

/* If `target` is a file, its definitions become ops->unapplied. */
bool catalog_prefer_file(Ops *ops, const char *target, GError **error);

/* Whether a command's argument is a file and not an applied name. */
bool catalog_is_file(const char *target);
