// A short sorted list of the least costs seen so far.
//
// An entry is a positive double whose low bits have been replaced by a point's number. So
// minima and maxima keep the list in order, with no branch.
#pragma once

#include "base/types.h"

enum { FC_NUMBER_BITS = 31, FC_LONGEST_LIST = 112 };

#define FC_NUMBER_MASK ((INT64_C(1) << FC_NUMBER_BITS) - 1)

// Costs are raised to this, since some processors flush subnormal numbers to 0.
#define FC_LEAST_ENTRY 0x1p-1000

FC_INLINE int64_t fc_bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FC_INLINE double fc_from_bits(int64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

FC_INLINE double fc_entry(double cost, fc_index number) {
    cost = fc_lesser(fc_greater(cost, FC_LEAST_ENTRY), DBL_MAX);
    return fc_from_bits((fc_bits_of(cost) & ~FC_NUMBER_MASK) | number);
}

// At most the cost, if that was not negative, and within 2^-21 of it.
FC_INLINE double fc_entry_cost(double entry) {
    return fc_from_bits(fc_bits_of(entry) & ~FC_NUMBER_MASK) - FC_LEAST_ENTRY;
}

FC_INLINE fc_index fc_entry_number(double entry) { return fc_bits_of(entry) & FC_NUMBER_MASK; }
