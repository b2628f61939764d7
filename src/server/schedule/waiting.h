/* Waiting threads wake this often to see whether their work is still wanted. */
#pragma once

#include "base/threads.h"

#define WAIT_TICK_SECONDS 0.05
