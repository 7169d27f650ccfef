#pragma once

#include "base/arena.h"

/* Fit for a password: twice as many hexadecimal digits as `bytes`. */
const char *random_hex(Arena *arena, size_t bytes);
