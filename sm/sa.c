#include "sm/manage.h"
struct sa {
    struct sm *sm;
};
struct sa *sa_new(struct sm *sm)
{
    return g_memdup2(&(struct sa){sm}, sizeof(struct sa));
}
void sa_free(struct sa *sa)
{
    g_free(sa);
}
void sa_configure(struct sa *sa G_GNUC_UNUSED)
{
}
void sa_answer(struct sa *sa G_GNUC_UNUSED, const struct mad_incoming *request G_GNUC_UNUSED)
{
}
void sa_port_arrived(struct sa *sa G_GNUC_UNUSED, const struct port *holder G_GNUC_UNUSED)
{
}
void sa_port_left(struct sa *sa G_GNUC_UNUSED, const struct port *holder G_GNUC_UNUSED)
{
}
void sa_forward_notice(struct sa *sa G_GNUC_UNUSED, const uint8_t *notice G_GNUC_UNUSED,
                       const struct port *issuer G_GNUC_UNUSED)
{
}
void sa_take_groups(struct sa *sa G_GNUC_UNUSED, bool all G_GNUC_UNUSED,
                    void (*program)(void *context, uint16_t mlid, const GPtrArray *members) G_GNUC_UNUSED,
                    void *context G_GNUC_UNUSED)
{
}
bool sa_groups_changed(const struct sa *sa G_GNUC_UNUSED)
{
    return false;
}
uint32_t sa_group_count(const struct sa *sa G_GNUC_UNUSED)
{
    return 0;
}
