/* Asks a target whether it has the records of a write whose outcome is unknown. */
#pragma once

#include "connectors/http/endpoint.h"

typedef struct {
    RequestConfig request;
    const Expr *records;
} LookupConfig;

typedef struct {
    const LookupConfig *lookup;
    const Expr *key, *found_key, *absent;
    Micros after;
} ConfirmConfig;

extern const OptionTable confirm_options;

void confirm_start(HttpEndpoint *endpoint, const ConfirmConfig *config, Write *write);
