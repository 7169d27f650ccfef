/* The table of commands as a man page and as completion for bash. */
#pragma once

#include "ops/operation.h"

bool print_man_page(const Call *call, GError **error);
bool print_completion(const Call *call, GError **error);
