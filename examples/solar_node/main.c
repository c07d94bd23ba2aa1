/* One waking of the node: it boots, learns from the last hour, chooses for the next, saves, and sleeps. */

#include <math.h>

#include "hardware.h"

static const struct {
    float minutes, least_battery;
} INTERVALS[POLICY_ACTIONS] = {
    [POLICY_ACTION_SLEEP_60_MIN] = { 60, 0 },
    [POLICY_ACTION_SLEEP_15_MIN] = { 15, 10 },
    [POLICY_ACTION_SLEEP_5_MIN] = { 5, 20 },
    [POLICY_ACTION_SLEEP_2_MIN] = { 2, 30 },
};

static fieldq_device device;
static uint32_t ram[(POLICY_RAM_BYTES + 3) / 4];

/* The simulator's reward. */
static float earned(const waking *now) {
    return now->missed_hours > 0 ? -3 * now->missed_hours : sqrtf(now->readings / 30);
}

static fieldq_status decide(const waking *now, policy_action *action) {
    const fieldq_config config = { .id = 1, .name = "solar node" };
    bool allowed[POLICY_ACTIONS];
    fieldq_state state;
    fieldq_status status;

    for (size_t each = 0; each < POLICY_ACTIONS; each++) {
        allowed[each] = now->inputs.battery >= INTERVALS[each].least_battery;
    }
    if ((status = policy_device_start(&device, &flash, &config, ram, sizeof ram)) ||
        (status = fieldq_device_state(&device, &state))) {
        return status;
    }
    status = state.waits ? policy_device_advance(&device, earned(now), FIELDQ_CONTINUES, &now->inputs, allowed, action)
                         : policy_device_explore(&device, &now->inputs, allowed, action);
    /* An action is saved before it is taken. So whenever the power fails, the one that waits in flash
     * is the last that was taken, and a brown-out is blamed on it. */
    return status ? status : fieldq_device_sleep(&device, (uint32_t)now->seconds);
}

int main(void) {
    waking now = wake();
    policy_action action;
    fieldq_status status = decide(&now, &action);
    if (status != FIELDQ_OK) {
        report_fault(fieldq_status_text(status));
        action = POLICY_ACTION_SLEEP_60_MIN;
    }
    deep_sleep(INTERVALS[action].minutes);
}
