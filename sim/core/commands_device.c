/* The settings of devices. */
#include "sim/core/call.h"
#include "sim/core/manager.h"
#include "sim/core/pma.h"
#include "sim/core/portinfo.h"

#define NEW_LID WIRE_LID_LIMIT
#define MILLION 1e6
#define SUPPORT "on|reject|ignore"

enum key {
    KEY_PROFILE,
    KEY_CAPMASK,
    KEY_CAPMASK2,
    KEY_DETAIL,
    KEY_VL,
    KEY_SAMPLES,
    KEY_FEC,
    KEY_FEC_MODE,
    KEY_SHARED,
    KEY_REDIRECT,
    KEY_REDIRECT_QP,
    KEY_REDIRECT_QKEY,
    KEY_REDIRECT_LID,
    KEY_DEVICE,
    KEY_TICK,
    KEY_VENDOR,
    KEY_LATENCY,
    KEY_SMA_LATENCY,
    KEY_PMA_LATENCY,
    KEY_LID_SMP,
    KEY_M_KEY,
    KEY_PROTECT,
    KEY_VLS,
    KEY_PKEYS,
    KEY_SL_TO_VL,
    KEY_EXTERNAL_PKEYS,
    KEY_FALSE_TOP,
    KEY_STUCK_TOP,
    KEY_TRAP_LOSS,
    KEY_COUNT
};

/* In the order of applying, so that one which resets others comes before them. */
static const struct {
    const char *name;
    const char *choices; /* or else a number up to `most`, or else a time */
    uint64_t most;
} keys[KEY_COUNT] = {
    [KEY_PROFILE] = {"profile", "basic|noietf|extended|modern", 0},
    [KEY_CAPMASK] = {"capmask", NULL, UINT16_MAX},
    [KEY_CAPMASK2] = {"capmask2", NULL, 0x7ffffff},
    [KEY_DETAIL] = {"detail", SUPPORT, 0},
    [KEY_VL] = {"vl", SUPPORT, 0},
    [KEY_SAMPLES] = {"samples", SUPPORT, 0},
    [KEY_FEC] = {"fec", SUPPORT, 0},
    [KEY_FEC_MODE] = {"fecmode", "none|firecode|rs|llrs", 0},
    [KEY_SHARED] = {"shared", "off|on", 0},
    [KEY_REDIRECT] = {"redirect", "off|on", 0},
    [KEY_REDIRECT_QP] = {"redirect_qp", NULL, 0xffffff},
    [KEY_REDIRECT_QKEY] = {"redirect_qkey", NULL, UINT32_MAX},
    [KEY_REDIRECT_LID] = {"redirect_lid", NULL, WIRE_LID_LIMIT - 1},
    [KEY_DEVICE] = {"devid", NULL, UINT16_MAX},
    [KEY_TICK] = {"tick", NULL, UINT8_MAX},
    [KEY_VENDOR] = {"vendor", NULL, 0xffffff},
    [KEY_LATENCY] = {"latency", NULL, 0},
    [KEY_SMA_LATENCY] = {"sma_latency", NULL, 0},
    [KEY_PMA_LATENCY] = {"pma_latency", NULL, 0},
    [KEY_LID_SMP] = {"lidsmp", "off|on", 0},
    [KEY_M_KEY] = {"mkey", NULL, UINT64_MAX},
    [KEY_PROTECT] = {"protect", NULL, 3},
    [KEY_VLS] = {"vls", "1|2|4|8|15", 0},
    [KEY_PKEYS] = {"pkeys", NULL, UINT16_MAX},
    [KEY_SL_TO_VL] = {"sl2vl", NULL, SIM_VLS - 1},
    [KEY_EXTERNAL_PKEYS] = {"external_pkeys", SUPPORT, 0},
    [KEY_FALSE_TOP] = {"fdbtop", NULL, UINT16_MAX},
    [KEY_STUCK_TOP] = {"stuck_fdbtop", NULL, UINT16_MAX},
    [KEY_TRAP_LOSS] = {"traploss", NULL, 0},
};

struct settings {
    bool given[KEY_COUNT];
    uint64_t values[KEY_COUNT];
    uint16_t pkeys[SIM_MAX_PKEYS];
};

static void read_pkeys(struct sim_call *call, const char *list, uint16_t *pkeys)
{
    g_auto(GStrv) words = g_strsplit(list, ",", -1);

    if (g_strv_length(words) > SIM_MAX_PKEYS)
        sim_refuse(call, "a table holds at most %d P_Keys", SIM_MAX_PKEYS);
    for (unsigned i = 0; i < SIM_MAX_PKEYS && words[i] != NULL; i++)
        pkeys[i] = (uint16_t)sim_read_number(call, words[i], 0, UINT16_MAX);
}

static uint64_t read_sl_to_vl(struct sim_call *call, const char *list)
{
    const unsigned levels = 16;
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    uint64_t map = 0;

    if (g_strv_length(words) > levels)
        sim_refuse(call, "there are only %u service levels", levels);
    for (unsigned sl = 0; sl < levels && words[sl] != NULL; sl++)
        map |= sim_read_number(call, words[sl], 0, keys[KEY_SL_TO_VL].most) << (60 - 4 * sl);
    return map;
}

static void read_setting(struct sim_call *call, const char *option, struct settings *settings)
{
    const char *word = strchr(option, '=') + 1;
    g_autofree char *name = g_strndup(option, (size_t)(word - 1 - option));
    enum key key = 0;

    while (key < KEY_COUNT && strcmp(keys[key].name, name) != 0)
        key++;
    if (key == KEY_COUNT) {
        if (strcmp(name, "guid") != 0 || strcmp(call->verb, "device") == 0)
            sim_refuse(call, "no setting is called '%s'", name);
        return;
    }
    settings->given[key] = true;
    if (key == KEY_PKEYS)
        read_pkeys(call, word, settings->pkeys);
    else if (key == KEY_SL_TO_VL)
        settings->values[key] = read_sl_to_vl(call, word);
    else if (key == KEY_TRAP_LOSS)
        settings->values[key] = (uint64_t)(sim_read_share(call, word) * MILLION);
    else if (key == KEY_REDIRECT_LID && strcmp(word, "new") == 0)
        settings->values[key] = NEW_LID;
    else if (keys[key].choices != NULL)
        settings->values[key] = sim_read_choice(call, word, keys[key].choices);
    else if (keys[key].most != 0)
        settings->values[key] = sim_read_number(call, word, 0, keys[key].most);
    else
        settings->values[key] = (uint64_t)sim_read_time(call, word);
}

static void set_redirect_lid(struct sim_port *port, uint16_t lid)
{
    port->redirect_lid = lid == NEW_LID ? sim_lid_find_free(port->node->subnet) : lid;
    sim_lid_change_alias(port, port->redirect_lid);
}

static void apply_to_port(struct sim_port *port, enum key key, const struct settings *settings)
{
    const uint64_t value = settings->values[key];

    if (key == KEY_VLS) {
        wire_put(port->info, PORTINFO_VL_CAP, value + 1);
        wire_put(port->info, PORTINFO_OPERATIONAL_VLS, value + 1);
    } else if (!sim_is_end_port(port)) {
        return;
    } else if (key == KEY_M_KEY) {
        wire_put(port->info, PORTINFO_M_KEY, value);
        wire_put(port->info, PORTINFO_PROTECTION, value != 0 ? 2 : 0);
    } else if (key == KEY_PROTECT) {
        wire_put(port->info, PORTINFO_PROTECTION, value);
    } else if (key == KEY_PKEYS) {
        memcpy(sim_port_pkeys(port), settings->pkeys, sizeof settings->pkeys);
    } else if (key == KEY_REDIRECT_LID || key == KEY_PROFILE) {
        set_redirect_lid(port, key == KEY_PROFILE ? 0 : (uint16_t)value);
    }
}

static void apply_to_node(struct sim_node *node, enum key key, uint64_t value)
{
    struct sim_profile *profile = &node->profile;

    /* clang-format off */
    switch (key) {
    case KEY_PROFILE: sim_pma_set_profile(node, (enum sim_profile_name)value); break;
    case KEY_CAPMASK: profile->capabilities = (uint16_t)value; break;
    case KEY_CAPMASK2: profile->capabilities2 = (uint32_t)value; break;
    case KEY_DETAIL: profile->support[OPTION_DETAIL] = (enum sim_support)value; break;
    case KEY_VL: profile->support[OPTION_VL] = (enum sim_support)value; break;
    case KEY_SAMPLES: profile->support[OPTION_SAMPLES] = (enum sim_support)value; break;
    case KEY_FEC: profile->support[OPTION_FEC] = (enum sim_support)value; break;
    case KEY_FEC_MODE: profile->fec_mode = (enum sim_fec_mode)value; break;
    case KEY_SHARED: profile->shared_registers = value != 0; break;
    case KEY_REDIRECT: profile->redirects = value != 0; break;
    case KEY_REDIRECT_QP: profile->redirect_qp = (uint32_t)value; break;
    case KEY_REDIRECT_QKEY: profile->redirect_qkey = (uint32_t)value; break;
    case KEY_DEVICE: sim_node_set_device(node, (uint16_t)value); break;
    case KEY_TICK: node->tick = (uint8_t)value; break;
    case KEY_VENDOR: node->vendor = (uint32_t)value; break;
    case KEY_LATENCY: node->latency[SIM_SMA] = node->latency[SIM_PMA] = (usec_t)value; break;
    case KEY_SMA_LATENCY: node->latency[SIM_SMA] = (usec_t)value; break;
    case KEY_PMA_LATENCY: node->latency[SIM_PMA] = (usec_t)value; break;
    case KEY_LID_SMP: node->ignores_lid_smps = value == 0; break;
    case KEY_SL_TO_VL: node->sl_to_vl = value; break;
    case KEY_EXTERNAL_PKEYS: node->external_pkeys = (enum sim_support)value; break;
    case KEY_FALSE_TOP: node->false_top = (uint16_t)value; break;
    case KEY_STUCK_TOP: node->stuck_top = (uint16_t)value; break;
    case KEY_TRAP_LOSS: node->trap_loss = (float)((double)value / MILLION); break;
    default: break;
    }
    /* clang-format on */
}

static void apply(struct sim_fabric *fabric, struct sim_node *node, const struct settings *settings)
{
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (!settings->given[key])
            continue;
        apply_to_node(node, key, settings->values[key]);
        for (unsigned number = 0; number <= node->port_count; number++)
            apply_to_port(&node->ports[number], key, settings);
    }
    /* Saying where to redirect implies redirecting. */
    if (!settings->given[KEY_REDIRECT])
        node->profile.redirects |= settings->given[KEY_REDIRECT_QP] || settings->given[KEY_REDIRECT_QKEY] ||
                                   settings->given[KEY_REDIRECT_LID];
    if (settings->given[KEY_DEVICE] || settings->given[KEY_TICK])
        FOR_EACH_PORT (port, node)
            sim_traffic_link_changed(fabric, port);
}

static struct settings read_settings(struct sim_call *call)
{
    struct settings settings = {0};

    for (char **option = call->options; *option != NULL; option++)
        read_setting(call, *option, &settings);
    return settings;
}

void sim_apply_settings(struct sim_call *call, struct sim_node *node)
{
    const struct settings settings = read_settings(call);

    if (node != NULL)
        apply(call->fabric, node, &settings);
}

static void run_device(struct sim_call *call)
{
    const struct settings settings = read_settings(call);
    g_autoptr(GPtrArray) nodes = sim_read_nodes(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_node, node, nodes)
        apply(call->fabric, node, &settings);
}

static void run_rename(struct sim_call *call)
{
    struct sim_node *node = sim_read_node(call, call->words[0]);
    g_autofree char *text = g_strjoinv(" ", call->words + 1);

    if (strlen(text) > WIRE_SMP_DATA_SIZE)
        sim_refuse(call, "a description holds at most %d bytes", WIRE_SMP_DATA_SIZE);
    if (call->error == NULL)
        sim_node_rename(call->fabric, node, text);
}

const struct sim_command sim_device_commands[] = {
    {"device", run_device, 1, 1, "NODES SETTING...", OPTIONS_ANY},
    {"rename", run_rename, 2, MANY, "NODE TEXT", OPTIONS_ARE_WORDS},
    {0},
};
