/* An arena hands out memory that is all freed together. One thread uses it at a time. */
#pragma once

#include <glib.h>
#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_new(void);

/* Arenas are counted, so that records can keep the page that they point into. */
Arena *arena_ref(Arena *arena);
void arena_unref(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_unref)

/* Frees everything in it, keeping one block for the next use. */
void arena_reset(Arena *arena);

/* Aligned to 8 bytes, not cleared, never NULL. */
void *arena_alloc(Arena *arena, size_t size) G_GNUC_MALLOC __attribute__((returns_nonnull));

/* Cleared. */
void *arena_alloc0(Arena *arena, size_t size) G_GNUC_MALLOC __attribute__((returns_nonnull));
#define arena_array(arena, Type, count) ((Type *)arena_alloc0(arena, sizeof(Type) * (count)))

/* A copy with a NUL after it. */
char *arena_copy(Arena *arena, const void *data, size_t size);

/* NULL for NULL. */
char *arena_strdup(Arena *arena, const char *string);
char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Calls release(object) when the arena is reset or freed, latest first. Returns object. */
void *arena_adopt(Arena *arena, void *object, GDestroyNotify release);

/* Bytes held, for bounding a batch. */
size_t arena_size(const Arena *arena);
