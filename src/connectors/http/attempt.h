/* An attempt takes one draft to the server: it gets a token, keeps to the quota, signs and sends,
 * and deals with whatever says nothing about the data, such as throttles and lost connections. */
#pragma once

#include "connectors/http/answer.h"

typedef struct Attempt Attempt;
struct Attempt {
    HttpEndpoint *endpoint;
    Exchange *exchange;
    const RequestConfig *request; /* complete */
    Draft draft;
    HttpEffect effect;
    Value names; /* for expressions about the reply */
    /* Gets any other reply, and ends the exchange or starts again with another draft. */
    void (*answered)(Attempt *attempt, const Answer *answer);

    /* Its own. */
    const char *token;
    int renewals;
    Micros started_at;
};

/* The attempt lives in the exchange's arena. The exchange may be done when this returns. */
void attempt_start(Attempt *attempt);

/* Ends the exchange, and takes the error. */
void attempt_end(Attempt *attempt, Outcome outcome, GError *error);

/* For a read: whether the status and `ok` allow the body to be used. If not, ends the exchange. */
bool attempt_accepts(Attempt *attempt, const Answer *answer);
