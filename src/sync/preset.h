/* A preset writes a sync's `tables` for a known application, from the options that any sync has. */
#pragma once

#include "defs/options.h"

typedef struct Preset Preset;

extern const OptionTable preset_options;

Value preset_tables(Arena *arena, const Preset *preset);
