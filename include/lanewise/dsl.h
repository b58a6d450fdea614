#pragma once

// The kernel language.

#include <lanewise/dsl/arithmetic.h>
#include <lanewise/dsl/async.h>
#include <lanewise/dsl/control.h>
#include <lanewise/dsl/kernel.h>
#include <lanewise/dsl/math.h>
#include <lanewise/dsl/matrix.h>
#include <lanewise/dsl/messages.h>
#include <lanewise/dsl/schedule.h>
#include <lanewise/dsl/threads.h>
#include <lanewise/dsl/val.h>
#include <lanewise/dsl/vector.h>
#include <lanewise/dsl/view.h>
