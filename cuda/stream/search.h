/*
 * A planner's search for the cheapest plan. A candidate is a method and the few integers,
 * its choices, from which the rest of its plan follows. Through the stream's options, a
 * test or testing/programs/fit_plans.py can force candidates, list them with their costs,
 * and have them priced with other weights.
 */
#ifndef GD_STREAM_SEARCH_H
#define GD_STREAM_SEARCH_H

#include "internal/stream.h"

enum { gd_most_choices = 7, gd_most_forced = 128 };

typedef struct {
    int values[gd_most_choices]; /* positive, and then 0 */
} gd_choices;

typedef struct {
    const gpudsp_internal_limits* limits;
    const void* weights; /* the operation's struct in internal/weights.h */
    const char* forced;  /* the options' method */
    gd_choices only[gd_most_forced];
    int n_only;
    bool has_offers;
    char* listing; /* where the next line goes, or NULL */
    size_t room;   /* 0 once it has run out */
} gd_search;

gpudsp_status gd_search_begin(const gpudsp_internal_options* options,
                              const void* usual_weights,
                              gd_search* search);

bool gd_search_is_forced_to(const gd_search* search, const char* method);

/* Whether to go on and price the candidate. */
bool gd_search_takes(const gd_search* search, gd_choices choices);

/* True if the candidate costs less than *least, which is then lowered. */
bool gd_search_offer(gd_search* search, gd_choices choices, double cost, double* least);

/* Refuses if no plan was found, or none with the choices that were forced. */
gpudsp_status gd_search_end(const gd_search* search, bool found);

#endif
