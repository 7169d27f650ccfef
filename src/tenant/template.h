/* A template says where tenants are made, with which plugins, and what runs for each. */
#pragma once

#include "defs/options.h"

typedef struct {
    const Expr *command, *setup, *health, *env;
    const char *image;
    int64_t first_port;
    Micros start_timeout, stop_timeout;
    bool isolate, supervise;
} AppConfig;

typedef struct {
    const char *name, *description, *sync;
    Texts plugins;
    const Expr *master, *redis, *databases;
    const AppConfig *app;
} Template;

const OptionTable *template_options(void);
