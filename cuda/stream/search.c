#include "stream/search.h"

#include "base/error.h"
#include "base/integers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads "1,2;3,4" as two candidates. */
static bool read_choices(const char* text, gd_search* search)
{
    for (int i = 0; search->n_only < gd_most_forced && i < gd_most_choices;) {
        char* end = NULL;
        const long value = strtol(text, &end, 10);
        if (value < 1 || value > INT_MAX)
            return false;
        search->only[search->n_only].values[i++] = (int)value;
        text = end + 1;
        if (*end == ',')
            continue;
        search->n_only++;
        if (*end != ';')
            return *end == '\0';
        i = 0;
    }
    return false;
}

gpudsp_status gd_search_begin(const gpudsp_internal_options* options,
                              const void* usual_weights,
                              gd_search* search)
{
    *search = (gd_search){ .limits = options->limits,
                           .weights = options->weights ? options->weights : usual_weights,
                           .forced = options->method,
                           .listing = options->listing,
                           .room = options->listing_capacity };
    const char* colon = options->method ? strchr(options->method, ':') : NULL;
    if (colon && !read_choices(colon + 1, search))
        return GD_REFUSE("the method is '%.60s'; after the colon, give up to %d lists of "
                         "up to %d positive integers, as in 'tiled:1,2;3,4'",
                         options->method,
                         gd_most_forced,
                         gd_most_choices);
    return GPUDSP_OK;
}

bool gd_search_is_forced_to(const gd_search* search, const char* method)
{
    const size_t length = strlen(method);
    return search->forced && strcspn(search->forced, ":") == length &&
           strncmp(search->forced, method, length) == 0;
}

bool gd_search_takes(const gd_search* search, gd_choices choices)
{
    for (int i = 0; i < search->n_only; i++)
        if (memcmp(&search->only[i], &choices, sizeof choices) == 0)
            return true;
    return search->n_only == 0;
}

static void list(gd_search* search, gd_choices choices, double cost)
{
    char text[12 * gd_most_choices + 1] = "";
    for (int i = 0, used = 0; i < gd_most_choices && choices.values[i]; i++)
        used += snprintf(text + used,
                         sizeof text - (size_t)used,
                         "%s%d",
                         i ? "," : "",
                         choices.values[i]);
    const int length = snprintf(search->listing, search->room, "%s %a\n", text, cost);
    const size_t taken = GD_MIN((size_t)length, search->room);
    search->listing += taken;
    search->room -= taken;
}

bool gd_search_offer(gd_search* search, gd_choices choices, double cost, double* least)
{
    search->has_offers |= gd_search_takes(search, choices);
    if (search->listing)
        list(search, choices, cost);
    const bool is_cheaper = cost < *least;
    if (is_cheaper)
        *least = cost;
    return is_cheaper;
}

gpudsp_status gd_search_end(const gd_search* search, bool found)
{
    if (!found || (search->n_only > 0 && !search->has_offers))
        return GD_REFUSE("this card cannot run this shape by the method '%.60s'",
                         search->forced);
    if (search->listing && search->room == 0)
        return GD_REFUSE("the list of candidates needs more room");
    return GPUDSP_OK;
}
