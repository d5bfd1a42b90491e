// A cluster's nearest few, as far as float32 can tell.
#pragma once

#include "vector/search.h"

// Longer lists cost more to keep, and save sweeps, which are dearer with more features.
enum { FC_SHORT_LIST = 8, FC_LONG_LIST = 16 };

// Lower bounds on the costs of some slots, in ascending order. No cluster that is made of other
// slots alone costs less than the last bound.
//
// An entry is a float32 bound, in the sweep's units, widened to a double with the slot in the
// bits that this leaves free. So entries can be sorted by min and max, with no branch.
typedef struct {
    double entries[FC_LONG_LIST]; // infinite where the list is not full
} fc_shortlist;

FC_INLINE uint64_t fc_bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FC_INLINE double fc_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

FC_INLINE double fc_entry(float bound, fc_index slot) {
    return fc_from_bits(fc_bits_of(bound) | (uint64_t)slot);
}

FC_INLINE double fc_entry_bound(double entry) {
    return fc_from_bits(fc_bits_of(entry) & -(uint64_t)FC_SIEVE_SLOTS);
}

FC_INLINE fc_index fc_entry_slot(double entry) {
    return (fc_index)(fc_bits_of(entry) % FC_SIEVE_SLOTS);
}

FC_INLINE double fc_insert_entry(double *entries, int count, double entry) {
    for (int k = count - 1; k > 0; k--)
        entries[k] = fc_greater(entries[k - 1], fc_lesser(entries[k], entry));
    entries[0] = fc_lesser(entries[0], entry);
    return entries[count - 1];
}

// Returns a limit just under the list's last bound, so that estimates that tie do not pass.
FC_INLINE float fc_enlist(fc_shortlist *list, int listed, double entry) {
    double last = listed == FC_SHORT_LIST ? fc_insert_entry(list->entries, FC_SHORT_LIST, entry)
                                          : fc_insert_entry(list->entries, FC_LONG_LIST, entry);
    return (float)fc_entry_bound(last) * (1 - 0x1p-23f);
}

FC_INLINE void fc_clear_list(fc_shortlist *list) {
    for (int k = 0; k < FC_LONG_LIST; k++)
        list->entries[k] = INFINITY;
}
