/* An alert's book is what it remembers between looks: its incidents, what it has told of each, and
 * the one message that is on its way. A message is saved before it leaves and cleared after it has
 * arrived, so a crash can repeat it, with the same `id`, and never lose it. */
#pragma once

#include "ops/alert/survey.h"

/* Times are on the wall clock, and 0 until they have come. */
typedef struct {
    const char *key, *scope;
    Value problem;
    int64_t mark;
    Micros since, raised_at, ended_at;
    Micros told_at;
    int64_t told_count;
    Value told_causes; /* a list of their digests */
} Incident;

typedef struct {
    Arena *arena;
    GPtrArray *incidents; /* in the order in which they began */
    Value outbox;         /* a message, or missing */
    Micros sent_at, quiet_until;
    int64_t streak;      /* messages since the last calm spell */
    int64_t failures;    /* of the outbox, in a row */
    const char *failure; /* the last of them */
} Book;

/* An empty one for no text. It lives in the arena. */
bool book_read(Arena *arena, Text json, Book *book, GError **error);
Text book_write(const Book *book);

/* Begins, renews and ends incidents. The survey must outlive the book. */
void book_update(Book *book, const Survey *survey, Micros now);

/* The problems that there is something to say about, each with its `state`. They count as told. */
Value book_take_news(Book *book, Micros remind, Micros now);

/* The problems that are open. */
Value book_open_problems(const Book *book);

/* Equal for causes that differ only in their numbers. */
Value cause_digest(Arena *arena, Value cause);
