#pragma once

#include "data/value.h"

/* The API in OpenAPI 3.0, from the table of operations. */
Value openapi_document(Arena *arena);
