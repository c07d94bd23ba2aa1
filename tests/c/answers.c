/* For each observation on standard input: the action through the bundle's names, and the exact Q-values. */

#include <stdio.h>

#include "fieldq_policy.h"

static policy_runner runner;
static fieldq_agent agent;
static uint32_t ram[(POLICY_RAM_BYTES + 3) / 4];

int main(void) {
    static policy_inputs inputs;
    if (policy_start(&runner) ||
        fieldq_agent_start(&agent, policy_file, POLICY_BYTES, FIELDQ_ANY_FINGERPRINT, ram, POLICY_RAM_BYTES)) {
        return 1;
    }
    while (fread(&inputs, sizeof inputs, 1, stdin)) {
        int64_t values[POLICY_ACTIONS];
        policy_action action;
        if (policy_act(&runner, &inputs, NULL, &action) ||
            fieldq_agent_exact_values(&agent, (const float *)&inputs, POLICY_INPUTS, values, POLICY_ACTIONS)) {
            return 2;
        }
        printf("%u", (unsigned)action);
        for (size_t each = 0; each < POLICY_ACTIONS; each++) {
            /* The small printf has no 64-bit numbers. */
            printf(" %08x%08x", (unsigned)((uint64_t)values[each] >> 32), (unsigned)values[each]);
        }
        printf("\n");
    }
    return 0;
}
