/* The microseconds of each call of the library, on the host. One that the policy cannot take is left out. */

#define _POSIX_C_SOURCE 199309L

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "board.h"
#include "fieldq_policy.h"

#define FILE_ policy_file, POLICY_BYTES
#define RAM ram, sizeof ram
#define SEEN (const float *)&policy_example, POLICY_INPUTS
#define ALL NULL, 0

/* Times `call` for a twentieth of a second, each time after `prepare`. What a call does not do itself is not counted. */
#define TIME_AFTER(prepare, name, ...)                                      \
    for (double started = now(), spent = 0, count = 1;; count++) {          \
        double before = ((void)(prepare), now());                           \
        fieldq_status status = fieldq_##name(__VA_ARGS__);                  \
        double after = now();                                               \
        spent += after - before - (now() - after);                          \
        if (status == FIELDQ_OK && after - started > 5e4) {                 \
            printf("%s %f\n", #name, spent / count);                        \
        }                                                                   \
        if (status != FIELDQ_OK || after - started > 5e4) {                 \
            break;                                                          \
        }                                                                   \
    }
#define TIME(...) TIME_AFTER(0, __VA_ARGS__)

static fieldq_network network;
static fieldq_agent agent;
static fieldq_device device;
static fieldq_stream stream;
static uint32_t ram[(POLICY_RAM_BYTES + 3) / 4];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e6 * (double)time.tv_sec + 1e-3 * (double)time.tv_nsec;
}

static fieldq_status step(void) {
    uint32_t action;
    fieldq_device_explore(&device, SEEN, ALL, &action);
    return fieldq_device_advance(&device, 1, FIELDQ_TRUNCATED, SEEN, ALL, NULL);
}

int main(void) {
    const fieldq_config config = { .has_no_clock = true };
    const int32_t counts[POLICY_INPUTS] = { 1 };
    const uint8_t key[32] = { 1 };
    float values[POLICY_ACTIONS];
    int64_t exact[POLICY_ACTIONS];
    const uint8_t hello[] = { 2, 1, 5, 190, 35, 194, 88 };
    uint8_t packet[sizeof hello], reply[FIELDQ_FRAME_BYTES];
    uint32_t action;
    size_t bytes;
    fieldq_state state;

    TIME(network_start, &network, FILE_, POLICY_FINGERPRINT, RAM)
    TIME(network_act, &network, SEEN, ALL, &action)
    TIME(network_act_int32, &network, counts, POLICY_INPUTS, ALL, &action)
    TIME(network_decide, &network, SEEN, ALL, values, 1)
    TIME(network_start_episode, &network)

    TIME(agent_start, &agent, FILE_, POLICY_FINGERPRINT, RAM)
    TIME(agent_act, &agent, SEEN, ALL, &action)
    TIME(agent_decide, &agent, SEEN, ALL, values, 1)
    TIME(agent_q_values, &agent, SEEN, values, POLICY_ACTIONS)
    TIME(agent_exact_values, &agent, SEEN, exact, POLICY_ACTIONS)
    TIME(agent_start_episode, &agent)
    TIME(agent_seed, &agent, 1)
    TIME(agent_explore, &agent, SEEN, ALL, &action)
    TIME(agent_advance, &agent, 1, FIELDQ_CONTINUES, SEEN, ALL, &action)

    policy_device_start(&device, &board_flash, &config, RAM);
    TIME(device_provide, &device, FILE_)
    TIME_AFTER(fieldq_device_confirm(&device), device_install, &device, FILE_, 1)
    TIME_AFTER(fieldq_device_install(&device, FILE_, 1), device_confirm, &device)
    TIME_AFTER(fieldq_device_install(&device, FILE_, 1), device_roll_back, &device)
    TIME(device_state, &device, &state)
    TIME(device_act, &device, SEEN, ALL, &action)
    TIME(device_decide, &device, SEEN, ALL, values, 1)
    TIME(device_start_episode, &device)
    TIME(device_set_logging, &device, true)
    TIME(device_explore, &device, SEEN, ALL, &action)
    TIME(device_advance, &device, 1, FIELDQ_CONTINUES, SEEN, ALL, &action)
    TIME_AFTER(step(), device_save, &device, 0)
    TIME_AFTER(step(), device_sleep, &device, 0)
    TIME_AFTER(memcpy(packet, hello, sizeof hello), device_serve, &device, packet, sizeof packet, reply, sizeof reply, &bytes)
    TIME(device_feed, &device, &stream, 1, reply, sizeof reply, &bytes)
    TIME(device_start, &device, &board_flash, &config, RAM)
    TIME(device_start_signed, &device, &board_flash, &config, key, sizeof key, RAM)
    return 0;
}
