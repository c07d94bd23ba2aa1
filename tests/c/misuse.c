/* Calls the library wrongly, with a network of 4 inputs and 2 actions. It prints each status that is not the expected one. */

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "board.h"
#include "fieldq_policy.h"

#define EXPECT(expected, call) expect(FIELDQ_##expected, call, #call)
#define REQUIRE(truth) expect(true, truth, #truth)
#define ODD(pointer) ((void *)((uintptr_t)(pointer) + 1))
#define FILE_ policy_file, POLICY_BYTES
#define RAM ram, POLICY_RAM_BYTES

static uint32_t ram[POLICY_RAM_BYTES / 4 + 2], copy[POLICY_BYTES / 4 + 1];
static float inputs[5] = { 1, 0, -1, 1 }, values[2];
static uint32_t action;
static int checks;

static void expect(int expected, int found, const char *call) {
    checks++;
    if (found != expected) {
        printf("%s gave %d: %s\n", call, found, fieldq_status_text(found));
    }
}

static void networks(void) {
    static fieldq_network network, moved;
    const int32_t counts[4] = { 1, 0, -1, 1 };
    const bool none[2] = { false, false }, second[2] = { false, true };
    uint32_t other;

    EXPECT(NOT_STARTED, fieldq_network_act(&network, inputs, 4, NULL, 0, &action));
    EXPECT(NULL_POINTER, fieldq_network_start(NULL, FILE_, 0, RAM));
    EXPECT(NULL_POINTER, policy_start(NULL));
    EXPECT(NULL_POINTER, fieldq_network_start(&network, NULL, POLICY_BYTES, 0, RAM));
    EXPECT(NULL_POINTER, fieldq_network_start(&network, FILE_, 0, NULL, POLICY_RAM_BYTES));
    EXPECT(MISALIGNED, fieldq_network_start(ODD(&network), FILE_, 0, RAM));
    EXPECT(MISALIGNED, fieldq_network_start(&network, FILE_, 0, ODD(ram), POLICY_RAM_BYTES));
    memcpy(ODD(copy), FILE_);
    EXPECT(MISALIGNED, fieldq_network_start(&network, ODD(copy), POLICY_BYTES, 0, RAM));
    EXPECT(NOT_A_POLICY, fieldq_network_start(&network, copy, POLICY_BYTES, 0, RAM));
    EXPECT(DAMAGED, fieldq_network_start(&network, policy_file, POLICY_BYTES - 1, 0, RAM));
    EXPECT(RAM_TOO_SMALL, fieldq_network_start(&network, FILE_, 0, ram, POLICY_RAM_BYTES - 1));
    EXPECT(OK, fieldq_network_start(&network, FILE_, POLICY_FINGERPRINT, RAM));

    action = 9;
    EXPECT(NULL_POINTER, fieldq_network_act(NULL, inputs, 4, NULL, 0, &action));
    EXPECT(NULL_POINTER, fieldq_network_act(&network, NULL, 4, NULL, 0, &action));
    EXPECT(NULL_POINTER, fieldq_network_act(&network, inputs, 4, NULL, 2, &action));
    EXPECT(NULL_POINTER, fieldq_network_act(&network, inputs, 4, NULL, 0, NULL));
    EXPECT(MISALIGNED, fieldq_network_act(&network, ODD(inputs), 4, NULL, 0, &action));
    EXPECT(MISALIGNED, fieldq_network_act(&network, inputs, 4, NULL, 0, ODD(&action)));
    EXPECT(INPUT_COUNT, fieldq_network_act(&network, inputs, 3, NULL, 0, &action));
    EXPECT(MASK_LENGTH, fieldq_network_act(&network, inputs, 4, second, 1, &action));
    EXPECT(ALL_MASKED, fieldq_network_act(&network, inputs, 4, none, 2, &action));
    inputs[4] = NAN;
    EXPECT(NOT_A_NUMBER, fieldq_network_act(&network, inputs + 1, 4, NULL, 0, &action));
    EXPECT(SHORT_BUFFER, fieldq_network_decide(&network, inputs, 4, NULL, 0, values, 0));
    REQUIRE(action == 9);

    EXPECT(OK, fieldq_network_act(&network, inputs, 4, NULL, 0, &action));
    EXPECT(OK, fieldq_network_act_int32(&network, counts, 4, NULL, 0, &other));
    EXPECT(OK, fieldq_network_decide(&network, inputs, 4, second, 2, values, 1));
    REQUIRE(action == other && values[0] == 1.0f);

    moved = network;
    EXPECT(NOT_STARTED, fieldq_network_start_episode(&moved));
    EXPECT(NOT_STARTED, fieldq_agent_start_episode((void *)&network));
    EXPECT(WRONG_FINGERPRINT, fieldq_network_start(&network, FILE_, POLICY_FINGERPRINT + 1, RAM));
    EXPECT(NOT_STARTED, fieldq_network_start_episode(&network));
}

static void agents(void) {
    static fieldq_agent agent;
    int64_t exact[2];

    EXPECT(RAM_TOO_SMALL, fieldq_agent_start(&agent, FILE_, 0, ram, POLICY_RAM_BYTES - 1));
    EXPECT(WRONG_FINGERPRINT, fieldq_agent_start(&agent, FILE_, 1, RAM));
    EXPECT(NOT_STARTED, fieldq_agent_seed(&agent, 1));
    EXPECT(OK, fieldq_agent_start(&agent, FILE_, 0, RAM));
    EXPECT(SHORT_BUFFER, fieldq_agent_q_values(&agent, inputs, 4, values, 1));
    EXPECT(SHORT_BUFFER, fieldq_agent_exact_values(&agent, inputs, 4, exact, 1));
    EXPECT(MISALIGNED, fieldq_agent_exact_values(&agent, inputs, 4, ODD(exact), 2));
    EXPECT(FROZEN, fieldq_agent_explore(&agent, inputs, 4, NULL, 0, &action));
    EXPECT(BAD_ARGUMENT, fieldq_agent_advance(&agent, 0, 3, inputs, 4, NULL, 0, &action));
    EXPECT(NULL_POINTER, fieldq_agent_advance(&agent, 0, FIELDQ_CONTINUES, inputs, 4, NULL, 0, NULL));
    EXPECT(OK, fieldq_agent_q_values(&agent, inputs, 4, values, 2));
    EXPECT(OK, fieldq_agent_act(&agent, inputs, 4, NULL, 0, &action));
    REQUIRE(values[action] > values[1 - action]);
    EXPECT(OK, fieldq_agent_decide(&agent, inputs, 4, NULL, 0, values, 1));
    REQUIRE(values[0] == (float)action);
}

static int fail(void *context, uint32_t offset) {
    (void)context;
    (void)offset;
    return -5;
}

static void devices(void) {
    static fieldq_device device;
    static fieldq_stream stream;
    const uint8_t key[32] = { 1 };
    fieldq_config config = { .name = "more than twenty bytes" };
    fieldq_flash flash = board_flash;
    uint8_t packet[8] = { 3, 1, 4, 1, 5 }, reply[FIELDQ_FRAME_BYTES];
    size_t bytes = 9;
    fieldq_state state;

    EXPECT(BAD_ARGUMENT, fieldq_device_start(&device, &flash, &config, RAM));
    config.name = NULL;
    EXPECT(NULL_POINTER, fieldq_device_start(&device, NULL, &config, RAM));
    EXPECT(NULL_POINTER, policy_device_start(&device, &flash, NULL, RAM));
    EXPECT(MISALIGNED, fieldq_device_start(&device, &flash, &config, ODD(ram), POLICY_RAM_BYTES));
    EXPECT(BAD_ARGUMENT, fieldq_device_start_signed(&device, &flash, &config, key, 31, RAM));
    flash.erase = NULL;
    EXPECT(NULL_POINTER, fieldq_device_start(&device, &flash, &config, RAM));
    flash.erase = fail;
    EXPECT(FLASH_FAILED, policy_device_start(&device, &flash, &config, RAM));
    flash = board_flash;
    flash.pages = 5;
    EXPECT(BAD_GEOMETRY, fieldq_device_start(&device, &flash, &config, RAM));
    EXPECT(NOT_STARTED, fieldq_device_save(&device, 0));

    EXPECT(OK, fieldq_device_start_signed(&device, &board_flash, &config, key, 32, RAM));
    EXPECT(UNSIGNED, fieldq_device_provide(&device, FILE_));
    EXPECT(NO_POLICY, fieldq_device_act(&device, inputs, 4, NULL, 0, &action));
    EXPECT(OK, fieldq_device_state(&device, &state));
    EXPECT(NO_POLICY, state.policy);
    EXPECT(OK, policy_device_start(&device, &board_flash, &config, RAM));
    EXPECT(NO_FALLBACK, fieldq_device_roll_back(&device));
    EXPECT(NO_PENDING_ACTION, fieldq_device_advance(&device, 0, FIELDQ_TERMINATED, NULL, 0, NULL, 0, NULL));
    EXPECT(SHORT_BUFFER, fieldq_device_decide(&device, inputs, 4, NULL, 0, values, 0));
    EXPECT(OK, fieldq_device_decide(&device, inputs, 4, NULL, 0, values, 1));
    EXPECT(OK, fieldq_device_install(&device, FILE_, 10));
    EXPECT(ON_TRIAL, fieldq_device_install(&device, FILE_, 10));
    EXPECT(OK, fieldq_device_set_logging(&device, true));
    EXPECT(OK, fieldq_device_explore(&device, inputs, 4, NULL, 0, &action));
    EXPECT(REWARD_NOT_FINITE, fieldq_device_advance(&device, NAN, FIELDQ_TERMINATED, NULL, 0, NULL, 0, NULL));
    EXPECT(OK, fieldq_device_state(&device, &state));
    REQUIRE(state.policy == FIELDQ_OK && state.is_on_trial && state.waits && values[0] == (float)action);
    EXPECT(OK, fieldq_device_confirm(&device));
    EXPECT(OK, fieldq_device_start_episode(&device));
    EXPECT(OK, fieldq_device_state(&device, &state));
    REQUIRE(!state.is_on_trial && !state.waits);

    EXPECT(SHORT_BUFFER, fieldq_device_serve(&device, packet, 8, reply, sizeof reply - 1, &bytes));
    EXPECT(NULL_POINTER, fieldq_device_feed(&device, NULL, 0, reply, sizeof reply, &bytes));
    EXPECT(OK, fieldq_device_serve(&device, packet, 8, reply, sizeof reply, &bytes));
    REQUIRE(bytes == 0);
    for (int count = 1000; count >= 0; count--) {
        EXPECT(OK, fieldq_device_feed(&device, &stream, count > 0, reply, sizeof reply, &bytes));
    }
    REQUIRE(bytes == 0 && stream.length == 0);
}

int main(void) {
    networks();
    agents();
    devices();
    REQUIRE(strstr(fieldq_status_text(FIELDQ_OLD_SEQUENCE), "sequence") && fieldq_status_text(-1));
    printf("checked\n");
    return checks < 1000;
}
