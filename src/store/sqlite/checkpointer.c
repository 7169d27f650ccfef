#include "store/sqlite/checkpointer.h"

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* In frames, which hold a page each. At MOST_FRAMES the writer waits for the thread. */
enum { USUAL_FRAMES = 4000, MOST_FRAMES = 16000, FEW_FRAMES = 200, MOST_PASSES = 3 };

struct Checkpointer {
    sqlite3 *writer;
    const char *path;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_done;
    int due_at; /* frames */
};

/* A failure here leaves the work to the writer. */
static void *
copy_most(void *argument)
{
    Checkpointer *checkpointer = argument;
    sqlite3 *handle = NULL;
    if (sqlite3_open_v2(checkpointer->path, &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL)
            == SQLITE_OK
        && sqlite3_exec(handle, "PRAGMA user_version", NULL, NULL, NULL) == SQLITE_OK) {
        for (int pass = 0, before = -FEW_FRAMES, copied = 0;
             pass < MOST_PASSES && copied - before >= FEW_FRAMES; pass++) {
            before = copied;
            sqlite3_wal_checkpoint_v2(handle, "main", SQLITE_CHECKPOINT_PASSIVE, NULL, &copied);
        }
    }
    sqlite3_close(handle);
    checkpointer->is_done = true;
    return NULL;
}

static void
join(Checkpointer *checkpointer)
{
    if (checkpointer->has_thread)
        pthread_join(checkpointer->thread, NULL);
    checkpointer->has_thread = false;
}

static int
after_commit(void *user, sqlite3 *writer, const char *name, int frames)
{
    Checkpointer *checkpointer = user;
    if (frames < USUAL_FRAMES) {
        checkpointer->due_at = USUAL_FRAMES;
        join(checkpointer);
        return SQLITE_OK;
    }
    if (!checkpointer->has_thread && frames < checkpointer->due_at)
        return SQLITE_OK;
    if (!checkpointer->has_thread) {
        checkpointer->is_done = false;
        checkpointer->has_thread =
            pthread_create(&checkpointer->thread, NULL, copy_most, checkpointer) == 0;
    }
    if (checkpointer->has_thread && !checkpointer->is_done && frames < MOST_FRAMES)
        return SQLITE_OK;
    join(checkpointer);
    sqlite3_wal_checkpoint_v2(writer, name, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    /* A reader may keep the log from starting again. */
    checkpointer->due_at = frames + USUAL_FRAMES / 4;
    return SQLITE_OK;
}

Checkpointer *
checkpointer_new(sqlite3 *writer)
{
    Checkpointer *checkpointer = g_new0(Checkpointer, 1);
    checkpointer->writer = writer;
    checkpointer->path = sqlite3_db_filename(writer, "main");
    sqlite3_wal_hook(writer, after_commit, checkpointer);
    return checkpointer;
}

void
checkpointer_free(Checkpointer *checkpointer)
{
    if (!checkpointer)
        return;
    join(checkpointer);
    sqlite3_wal_hook(checkpointer->writer, NULL, NULL);
    g_free(checkpointer);
}
