// xgrammar's Earley parser cannot be interrupted, and an ambiguous grammar can keep it busy for
// minutes. Its loops have debug checks, which are otherwise compiled out. Here they look at a
// clock.

#include <earley_parser.h>

#include "grammar/time_limit.h"

#undef XGRAMMAR_DCHECK
#define XGRAMMAR_DCHECK(x) \
  for (lanewise::grammar::TimeLimit::check(); false;) XGRAMMAR_ICHECK(x)

#include <earley_parser.cc>
