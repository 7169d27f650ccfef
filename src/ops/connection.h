#pragma once

#include "ops/kind.h"

extern const Kind connection_kind;
