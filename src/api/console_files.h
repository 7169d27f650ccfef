/* The web console, which the build bundles from console/ and puts into the binary. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *path;
    const char *content_type;
    Text body;
} ConsoleFile;

/* The file at a URL's path, such as "/" or "/console.js"; or NULL. */
const ConsoleFile *console_file(const char *path);
