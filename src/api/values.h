/* Reads the values of a call's parameters from a request's query or JSON body. */
#pragma once

#include "net/http_server.h"
#include "ops/operation.h"

/* The parameter of every GET that makes it a download. */
extern const Parameter download_parameter;

/* Whether the operation takes it, having no "format" of its own. */
bool offers_download(const Operation *operation);

/* Files go into call->ops->uploads, and their names stand for them. */
bool values_read(const Incoming *request, Call *call, GError **error);
