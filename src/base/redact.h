/* A redactor knows secrets and replaces each with its label, such as ${TOKEN}, in text that is
 * about to be shown or stored. Safe to share between threads.
 *
 * Each definition has its own, so that one tenant's secrets never alter another's records. All
 * that any of them learns is also known to redactor_global(), which guards the process's output. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct Redactor Redactor;

Redactor *redactor_new(void);
void redactor_free(Redactor *redactor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redactor, redactor_free)

Redactor *redactor_global(void);

/* Also learns the secret as a URL and as a JSON string would spell it. A secret of under eight
 * bytes is replaced only where it stands as a whole word, and one of under three is not. Returns
 * whether it was new. */
bool redactor_add(Redactor *redactor, Text secret, const char *label);

/* Returns `text` itself when it holds no secret, or else a copy that ends in a NUL. */
Text redact(Redactor *redactor, Arena *arena, Text text);

/* Rewrites the error's message and hint. */
void redact_error(Redactor *redactor, GError *error);
