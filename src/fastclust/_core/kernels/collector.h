// What a neighbour search is asked, and how it answers. neighbors/index.h defines the costs.
#pragma once

#include "base/best_two.h"

typedef struct fc_collector fc_collector;

// One search in progress.
typedef struct {
    const fc_collector *collector;
    fc_index point; // one of the index's own, which never finds itself; or FC_NONE,
    fc_index row;   // and then this is the number of a row from outside
    int worker;
    void *scratch; // for the collector's use, from begin() to end()

    double limit; // costs above this are of no interest

    // The answer, unless the collector has a visit(). With nothing within the limit, the index
    // is FC_NONE and the value is a lower bound. A runner-up over the limit may be missed.
    fc_best_two nearest;
} fc_query;

// The callbacks run on any worker, but those of one query run on one, in turn.
struct fc_collector {
    void *context;

    // Starts a query, and may lower its limit; false skips it. An index may start a query
    // afresh by calling this again. It then keeps the limit that was reached.
    bool (*begin)(fc_query *);

    // Gets each point within the limit, once, and may lower the limit. If NULL, the search
    // finds the nearest point, and lowers the limit to `slack` times its cost.
    void (*visit)(fc_query *, fc_best candidate);
    double slack;

    void (*end)(fc_query *); // may be NULL

    fc_index
        expected; // neighbours after which the limit is tight, or 0 if it is from the start
    fc_index scratch_bytes;
    bool is_reverse; // finds the points within whose radius the query lies
};

// Two slacks: one that shows whether the nearest is nearly tied, and one that settles for any
// of the nearest. Either way the answer does not depend on the threads.
#define FC_SHOW_TIES (1 + 0x1p-30)
#define FC_IGNORE_TIES (1 - 0x1p-53)
