/* Fault points name the gaps between durable steps. In a checked build, TENON_FAULT=name[:n] kills
 * the process the n-th time that it passes that point. Other builds hold no trace of them. */
#pragma once

void fault_point(const char *name);

#ifdef TENON_FAULTS
#define FAULT_POINT(name) fault_point(name)
#else
#define FAULT_POINT(name) ((void)0)
#endif
