#include "base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdbool.h>
#include <string.h>

enum { FIRST_BLOCK = 2 * 1024, LARGEST_BLOCK = 64 * 1024, ALIGNMENT = 8 };

typedef struct Block {
    struct Block *next;
    size_t size;
    char bytes[];
} Block;

typedef struct Adopted {
    struct Adopted *next;
    void *object;
    GDestroyNotify release;
} Adopted;

struct Arena {
    char *free, *end; /* what is left of `current` */
    Block *current;
    Block *full;
    Adopted *adopted;
    size_t size;
};

Arena *
arena_new(void)
{
    return g_atomic_rc_box_new0(Arena);
}

Arena *
arena_ref(Arena *arena)
{
    return g_atomic_rc_box_acquire(arena);
}

static void
make_current(Arena *arena, Block *block)
{
    arena->current = block;
    arena->free = block->bytes;
    arena->end = block->bytes + block->size;
    ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
}

void
arena_reset(Arena *arena)
{
    for (Adopted *adopted = arena->adopted; adopted; adopted = adopted->next)
        adopted->release(adopted->object);
    arena->adopted = NULL;

    while (arena->full) {
        Block *block = arena->full;
        arena->full = block->next;
        g_free(block);
    }
    if (arena->current)
        make_current(arena, arena->current);
    arena->size = arena->current ? arena->current->size : 0;
}

static void
arena_clear(void *box)
{
    Arena *arena = box;
    arena_reset(arena);
    g_free(arena->current);
}

void
arena_unref(Arena *arena)
{
    if (arena)
        g_atomic_rc_box_release_full(arena, arena_clear);
}

static Block *
block_new(Arena *arena, size_t size)
{
    Block *block = g_malloc(sizeof(Block) + size);
    block->size = size;
    arena->size += size;
    return block;
}

static void
retire(Arena *arena, Block *block)
{
    block->next = arena->full;
    arena->full = block;
}

void *
arena_alloc(Arena *arena, size_t size)
{
    size_t padded = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (G_UNLIKELY(padded >= (size_t)(arena->end - arena->free))) {
        if (padded > LARGEST_BLOCK / 4) {
            retire(arena, block_new(arena, padded));
            return arena->full->bytes;
        }
        size_t next = arena->current ? MIN(arena->current->size * 2, LARGEST_BLOCK) : FIRST_BLOCK;
        if (arena->current)
            retire(arena, arena->current);
        make_current(arena, block_new(arena, MAX(next, padded)));
    }
    char *memory = arena->free;
    arena->free += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *
arena_alloc0(Arena *arena, size_t size)
{
    return memset(arena_alloc(arena, size), 0, size);
}

char *
arena_copy(Arena *arena, const void *data, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    if (size > 0)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *
arena_strdup(Arena *arena, const char *string)
{
    return string ? arena_copy(arena, string, strlen(string)) : NULL;
}

char *
arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_strdup(arena, text);
}

void *
arena_adopt(Arena *arena, void *object, GDestroyNotify release)
{
    if (object) {
        Adopted *adopted = arena_alloc(arena, sizeof(Adopted));
        *adopted = (Adopted){ arena->adopted, object, release };
        arena->adopted = adopted;
    }
    return object;
}

size_t
arena_size(const Arena *arena)
{
    return arena->size;
}
