/* For tests that refuse each allocation in turn. */
#pragma once

#include <stdbool.h>

/* While it is set, each allocation from an arena asks the budget for a block of its own, and so can be
 * refused. Change it only while no other thread allocates. */
extern bool tarn_arena_asks_each_time;
