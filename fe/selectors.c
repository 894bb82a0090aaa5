#include "fe/selectors.h"

static const struct selector selectors[] = {
    {0x10101, SELECT_UNEXPCLRPORT, false, 1},  {0x10102, SELECT_NORESPPORT, false, 1},
    {0x10103, SELECT_SKIPPEDPORT, false, 1},   {0x20001, SELECT_UTILHIGH, false, 0.1},
    {0x20101, SELECT_UTILLOW, false, 0.1},     {0x20082, SELECT_PKTRATE, false, 1000},
    {0x30001, SELECT_INTEGRITY, false, 1},     {0x30002, SELECT_CONGESTION, false, 1},
    {0x30003, SELECT_SMACONGESTION, false, 1}, {0x30004, SELECT_BUBBLES, false, 1},
    {0x30005, SELECT_SECURITY, false, 1},      {0x30006, SELECT_ROUTING, false, 1},
    {0x20083, SELECT_UTILHIGH, true, 0.1},     {0x20103, SELECT_UTILLOW, true, 0.1},
    {0x20084, SELECT_PKTRATE, true, 1000},     {0x30007, SELECT_CONGESTION, true, 1},
    {0x30008, SELECT_BUBBLES, true, 1},
};

const struct selector *selector_by_number(uint64_t number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(selectors); i++)
        if (selectors[i].number == number)
            return &selectors[i];
    return NULL;
}

const struct selector *selector_by_name(const char *name)
{
    const bool by_vl = g_ascii_strncasecmp(name, "vf", 2) == 0;

    for (size_t i = 0; i < G_N_ELEMENTS(selectors); i++)
        if (selectors[i].by_vl == by_vl &&
            g_ascii_strcasecmp(name + (by_vl ? 2 : 0), selects[selectors[i].select].name) == 0)
            return &selectors[i];
    return NULL;
}
