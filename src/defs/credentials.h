/* Recognises credentials that were typed into a definition, or that stand inside a longer secret.
 */
#pragma once

#include "base/redact.h"
#include "data/value.h"

/* Whether a header, parameter or field of this name and value is one, as `api_key` is. */
bool is_credential(const char *name, Text value);

/* These return an array of Texts that point into `text`, in order. */

/* A URL's password and keys, a connection string's password, the token after "Bearer". */
GArray *credentials_inside(const char *text);

/* For the text of a secret option: those inside it, or else all of it unless it is a URL. Never
 * `${NAME}` or `{{ … }}`. */
GArray *credentials_typed(const char *text);

/* Teaches a secret, and the credentials inside it, since a server may echo one alone. */
void credentials_teach(Redactor *redactor, const char *secret, const char *label);

/* Teaches those typed into a definition. `written` is its list of secrets. */
void credentials_teach_typed(Redactor *redactor, Value written);
