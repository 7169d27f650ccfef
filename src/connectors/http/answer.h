/* An answer is a reply with its body read, ready to be judged. */
#pragma once

#include "connectors/http/endpoint.h"

typedef struct {
    const HttpReply *reply;
    const RequestConfig *request;
    Redactor *redactor;
    /* For expressions about it: the record is the body, and `http` has the status and headers. */
    Scope scope;
    const char *encoding;
    Text text;              /* the start of a body that is unreadable */
    const char *unreadable; /* why the record is missing, or NULL */
    const char *hint;
    bool is_web_page;
} Answer;

/* `request` is complete, as endpoint_complete() gives it. `names` are a fallback for the scope. */
Answer answer_read(const HttpEndpoint *endpoint, const RequestConfig *request,
                   const HttpReply *reply, Arena *arena, Value names);

/* Unlike an expression's own test, takes the texts "false" and "0" as false, as some APIs write
 * them, and null as no answer, which is an error. */
bool answer_test(const Expr *test, const Scope *scope, bool *truth, GError **error);

/* False too when `test` is NULL or reads a field that this reply lacks. */
bool answer_shows(const Answer *answer, const Expr *test);

typedef enum { JUDGED_OK, JUDGED_NOT_OK, JUDGED_UNREADABLE } Judgement;

/* Applies `ok` to a body that must be readable, unless `allows_text`. Sets the error unless it is
 * JUDGED_OK. */
Judgement answer_judge(const Answer *answer, bool allows_text, GError **error);

/* What its status says, for a read or for a write. Sets the error unless it is OUTCOME_DONE. */
Outcome answer_status(const Answer *answer, HttpEffect effect, GError **error);

/* A list of records in it: what `records` gives, or the body where that is NULL. */
bool answer_records(const Answer *answer, const Expr *records, bool one_will_do, Value *list,
                    GError **error);

/* Its own words for what went wrong, redacted and short. */
const char *answer_reason(const Answer *answer);

/* For a job: the body as redacted JSON, or the start of it as text if it is unreadable or huge. */
Text answer_shown(const Answer *answer);

static inline bool
status_is_success(int status)
{
    return status >= 200 && status < 300;
}
