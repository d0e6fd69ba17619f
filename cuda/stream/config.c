#include "stream/config.h"

#include "base/error.h"
#include "base/integers.h"

#include <ctype.h>
#include <string.h>

/* Adds the cure to this thread's message. */
static gpudsp_status advise_initializer(const char* object)
{
    char capitals[64] = "";
    for (size_t i = 0; object[i] && i + 1 < sizeof capitals; i++)
        capitals[i] = (char)toupper((unsigned char)object[i]);
    return GD_REFUSE(
        "%s; start the config from GPUDSP_%s_CONFIG_INIT", gpudsp_last_error(), capitals);
}

gpudsp_status
gd_read_config(const char* object, const void* given, void* ours, size_t our_size)
{
    if (!given) {
        gd_set_error("config is NULL");
        return advise_initializer(object);
    }
    const size_t size = *(const size_t*)given;
    const bool cuts_a_field = size < our_size && size % sizeof size != 0;
    if (size <= sizeof size || size > gd_most_config_bytes || cuts_a_field) {
        gd_set_error("struct_size is %zu", size);
        return advise_initializer(object);
    }
    for (size_t i = our_size; i < size; i++)
        if (((const char*)given)[i] != 0)
            return GD_REFUSE(
                "the config sets a field, at byte %zu, that libgpudsp %s does "
                "not have; upgrade the library, or leave the fields from "
                "byte %zu on at 0",
                i,
                gpudsp_version(),
                our_size);
    memset(ours, 0, our_size);
    memcpy(ours, given, GD_MIN(size, our_size));
    *(size_t*)ours = our_size;
    return GPUDSP_OK;
}
