/* The scalar settings. Their limits are in fabric.xsd, and their defaults in config.c. */
#include "config/sections.h"

#include <math.h>

#define FIELD(name) offsetof(struct config, name)

enum unit {
    WHOLE,   /* into a uint32_t */
    SECONDS, /* into a usec_t */
    HOURS,   /* likewise */
    FLAG,    /* into a bool */
    TEXT,    /* into a char * */
};

static const struct setting {
    const char *path;
    size_t field;
    enum unit unit;
} settings[] = {
    {"Subnet/Ports", FIELD(ports), TEXT},
    {"Subnet/ExcludePorts", FIELD(excluded_ports), TEXT},
    {"Fe/IdleTimeout", FIELD(fe.idle_timeout), SECONDS},
    {"Fe/FrameTimeout", FIELD(fe.frame_timeout), SECONDS},
    {"Sm/Priority", FIELD(manager.priority), WHOLE},
    {"Sm/SweepInterval", FIELD(manager.light_sweep_interval), SECONDS},
    {"Sm/MKeyProtection", FIELD(manager.m_key_protection), WHOLE},
    {"Sm/MKeyLease", FIELD(manager.m_key_lease), WHOLE},
    {"Pm/SweepInterval", FIELD(sweep_interval), SECONDS},
    {"Pm/TotalImages", FIELD(total_images), WHOLE},
    {"Pm/PortExpiry", FIELD(port_expiry), SECONDS},
    {"Pm/MaxAttempts", FIELD(max_attempts), WHOLE},
    {"Pm/MinRespTimeout", FIELD(min_response_ms), WHOLE},
    {"Pm/RespTimeout", FIELD(response_ms), WHOLE},
    {"Pm/MaxOutstanding", FIELD(window), WHOLE},
    {"Pm/PmaBatchSize", FIELD(device_window), WHOLE},
    {"Pm/ProcessHFICounters", FIELD(read_adapters), FLAG},
    {"Pm/ProcessVLCounters", FIELD(read_vls), FLAG},
    {"Pm/ProcessErrorDetails", FIELD(read_details), FLAG},
    {"Pm/ProcessFECCounters", FIELD(read_fec), FLAG},
    {"Pm/AutoEnable", FIELD(auto_enable), SECONDS},
    {"Pm/ErrorClear", FIELD(error_clear), WHOLE},
    {"Pm/FreezeFrameImages", FIELD(max_holds), WHOLE},
    {"Pm/FreezeFrameLease", FIELD(lease), SECONDS},
    {"Pm/MaxHoldsPerUser", FIELD(max_holds_per_user), WHOLE},
    {"Pm/MaxQueries", FIELD(max_queries), WHOLE},
    {"Pm/MaxQueriesPerUser", FIELD(max_queries_per_user), WHOLE},
    {"Pm/FocusRanks", FIELD(focus_ranks), WHOLE},
    {"Pm/ScorePeriod", FIELD(scoring.period), SECONDS},
    {"Pm/ShortTermHistory/Enable", FIELD(history.enabled), FLAG},
    {"Pm/ShortTermHistory/MaxDiskSpace", FIELD(history.max_mebibytes), WHOLE},
    {"Pm/ShortTermHistory/EverySweepHistory", FIELD(history.every_sweep), HOURS},
    {"Pm/ShortTermHistory/EveryMinuteHistory", FIELD(history.every_minute), HOURS},
    {"Pm/ShortTermHistory/TotalHistory", FIELD(history.total), HOURS},
    {"Pm/Thresholds/Integrity", FIELD(scoring.thresholds[CATEGORY_INTEGRITY]), WHOLE},
    {"Pm/Thresholds/Congestion", FIELD(scoring.thresholds[CATEGORY_CONGESTION]), WHOLE},
    {"Pm/Thresholds/SmaCongestion", FIELD(scoring.thresholds[CATEGORY_SMA_CONGESTION]), WHOLE},
    {"Pm/Thresholds/Bubble", FIELD(scoring.thresholds[CATEGORY_BUBBLE]), WHOLE},
    {"Pm/Thresholds/Security", FIELD(scoring.thresholds[CATEGORY_SECURITY]), WHOLE},
    {"Pm/Thresholds/Routing", FIELD(scoring.thresholds[CATEGORY_ROUTING]), WHOLE},
    {"Pm/IntegrityWeights/LocalLinkIntegrityErrors", FIELD(scoring.integrity[WEIGHT_LOCAL_LINK_INTEGRITY]),
     WHOLE},
    {"Pm/IntegrityWeights/RcvErrors", FIELD(scoring.integrity[WEIGHT_RCV_ERRORS]), WHOLE},
    {"Pm/IntegrityWeights/ExcessiveBufferOverruns", FIELD(scoring.integrity[WEIGHT_BUFFER_OVERRUNS]), WHOLE},
    {"Pm/IntegrityWeights/LinkErrorRecovery", FIELD(scoring.integrity[WEIGHT_LINK_ERROR_RECOVERY]), WHOLE},
    {"Pm/IntegrityWeights/LinkDowned", FIELD(scoring.integrity[WEIGHT_LINK_DOWNED]), WHOLE},
    {"Pm/IntegrityWeights/UncorrectableErrors", FIELD(scoring.integrity[WEIGHT_UNCORRECTABLE_ERRORS]), WHOLE},
    {"Pm/IntegrityWeights/FMConfigErrors", FIELD(scoring.integrity[WEIGHT_FM_CONFIG_ERRORS]), WHOLE},
    {"Pm/IntegrityWeights/LinkQualityIndicator", FIELD(scoring.integrity[WEIGHT_LINK_QUALITY]), WHOLE},
    {"Pm/IntegrityWeights/LinkWidthDowngrade", FIELD(scoring.integrity[WEIGHT_LANES_DOWN]), WHOLE},
    {"Pm/IntegrityWeights/SymbolErrors", FIELD(scoring.integrity[WEIGHT_SYMBOL_ERRORS]), WHOLE},
    {"Pm/CongestionWeights/XmitWaitPct", FIELD(scoring.congestion[WEIGHT_XMIT_WAIT]), WHOLE},
    {"Pm/CongestionWeights/CongDiscards", FIELD(scoring.congestion[WEIGHT_CONG_DISCARDS]), WHOLE},
    {"Pm/CongestionWeights/RcvFECNPct", FIELD(scoring.congestion[WEIGHT_RCV_FECN]), WHOLE},
    {"Pm/CongestionWeights/RcvBECNPct", FIELD(scoring.congestion[WEIGHT_RCV_BECN]), WHOLE},
    {"Pm/CongestionWeights/XmitTimeCongPct", FIELD(scoring.congestion[WEIGHT_XMIT_TIME_CONG]), WHOLE},
    {"Pm/CongestionWeights/MarkFECNPct", FIELD(scoring.congestion[WEIGHT_MARK_FECN]), WHOLE},
    {"Pm/CongestionWeights/XmitStallPct", FIELD(scoring.congestion[WEIGHT_STALL]), WHOLE},
};

static const xmlNode *find(xmlNode *node, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);

    for (char **name = names; *name != NULL; name++)
        node = xml_child(node, *name);
    return node;
}

static void store(void *field, enum unit unit, const char *text)
{
    static const char *const true_words[] = {"true", "yes", "1", NULL};

    switch (unit) {
    case WHOLE:
        *(uint32_t *)field = (uint32_t)g_ascii_strtoll(text, NULL, 10);
        break;
    case SECONDS:
    case HOURS:
        *(usec_t *)field = llround(g_ascii_strtod(text, NULL) * USEC_PER_SEC * (unit == HOURS ? 3600 : 1));
        break;
    case TEXT:
        *(char **)field = g_strdup(text);
        break;
    case FLAG:
        *(bool *)field = g_strv_contains(true_words, text);
        break;
    }
}

bool load_settings(struct config *config, xmlNode *root, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        const xmlNode *element = find(root, settings[i].path);

        if (element != NULL)
            store((char *)config + settings[i].field, settings[i].unit, xml_text(element));
    }
    if (config->min_response_ms <= config->response_ms)
        return true;

    const xmlNode *first = find(root, "Pm/MinRespTimeout");

    return fail_at(first != NULL ? first : find(root, "Pm/RespTimeout"), error,
                   "<MinRespTimeout> (%u) must not exceed <RespTimeout> (%u)", config->min_response_ms,
                   config->response_ms);
}
