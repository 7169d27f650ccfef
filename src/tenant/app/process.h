/* An application's processes: a group that never outlives the thread that started it. */
#pragma once

#include "tenant/app/launch.h"

/* Gives the ID of the group and of its leader, or 0. Its output goes to the launch's log. */
pid_t process_start(const Launch *launch, const char **command, GError **error);

void process_signal(pid_t group, int number);

/* Once the leader has ended: kills what is left of the group, and gives its exit status, which is
 * 128 more than the signal if one ended it. */
bool process_has_ended(pid_t group, int *status);

/* The log's last lines. Empty when there is no log. */
Text log_tail(Arena *arena, const char *path, size_t lines);

/* Moves a log that has grown large to `path`.1, while it is being written. */
void log_rotate(const char *path);
