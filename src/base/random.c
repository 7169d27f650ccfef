#include "base/random.h"

#include <sodium.h>

const char *
random_hex(Arena *arena, size_t bytes)
{
    unsigned char *drawn = arena_alloc(arena, bytes);
    randombytes_buf(drawn, bytes);
    return sodium_bin2hex(arena_alloc(arena, 2 * bytes + 1), 2 * bytes + 1, drawn, bytes);
}
