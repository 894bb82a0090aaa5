#include "pm/image.h"

#include "base/shared.h"

struct image *image_draft(const struct image *previous)
{
    struct image *draft = g_atomic_rc_box_new0(struct image);

    draft->number = previous != NULL ? previous->number + 1 : 1;
    for (enum bank bank = 0; previous != NULL && bank < BANK_COUNT; bank++)
        draft->banks[bank] = table_ref(previous->banks[bank]);
    return draft;
}

struct table *image_draft_bank(struct image *draft, const struct image *previous, enum bank bank)
{
    const struct table *inherited = previous != NULL ? previous->banks[bank] : NULL;

    if (draft->banks[bank] == inherited) {
        draft->banks[bank] = table_fork(inherited, COLUMN_COUNT);
        table_unref(inherited);
    }
    return unconst(draft->banks[bank]);
}

static void clear_image(void *object)
{
    const struct image *image = object;

    for (enum bank bank = 0; bank < BANK_COUNT; bank++)
        table_unref(image->banks[bank]);
    topology_unref(image->topology);
}

DEFINE_SHARED(image, clear_image)

enum port_status image_port_status(const struct image *image, uint32_t port)
{
    if (!image->topology->ports[port].linked)
        return PORT_DOWN;
    if (image_port_answered(image, port))
        return PORT_OK;
    return image_cell(image, BANK_MAIN, COLUMN_SKIPPED, port) != 0 ? PORT_SKIPPED : PORT_SILENT;
}

const char *port_status_name(enum port_status status)
{
    static const char *const names[] = {"ok", "silent", "skipped", "down"};

    return names[status];
}
