/* fieldq: runs a policy, lets it learn, keeps it in flash, and takes updates.
 *
 * There are three levels, and a program links only those that it calls:
 *   fieldq_network   runs a network, and nothing else
 *   fieldq_agent     runs any policy, and learns in RAM
 *   fieldq_device    keeps an agent in flash through sleep and power cuts, and takes updates
 *
 * These rules hold for every function:
 * - You own all memory. Nothing is allocated, and there is no global state.
 * - The result is a status. After an error no output has been written, and nothing was learned.
 * - A null or misaligned pointer, or too short a buffer, is an error. A count is of items, and must be true.
 * - A handle must stay where it was started, and so must the policy and the RAM that it was given.
 *   Nothing else may write to them. A copy of a handle is refused.
 * - No buffer that a call writes may overlap another of its arguments.
 * - One call at a time may use a handle, so an interrupt or a flash callback must not.
 * - `inputs` are raw readings, in the simulator's units and order. One past its trained range saturates.
 * - `allowed` has an entry for each of the policy's `actions`. Null with a count of 0 allows all.
 */

#ifndef FIELDQ_H
#define FIELDQ_H

/* Generated from agent-c. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Accepts a policy for any inputs and actions.
#define FIELDQ_ANY_FINGERPRINT 0

// The longest frame of the link, either way. With `--packet-bytes`, none is longer than that.
#define FIELDQ_FRAME_BYTES 192

// The values of an outcome.
typedef enum {
    // The task goes on from these inputs.
    FIELDQ_CONTINUES = 0,
    // The episode was cut off, as by a time limit. The value of these inputs still counts.
    FIELDQ_TRUNCATED = 1,
    // The episode ended, and nothing follows. The inputs and the mask are not read.
    FIELDQ_TERMINATED = 2,
} fieldq_outcomes;

// The values of a status, which keep their numbers in every release.
typedef enum {
    FIELDQ_OK = 0,
    FIELDQ_NULL_POINTER = 1,
    FIELDQ_MISALIGNED = 2,
    FIELDQ_SHORT_BUFFER = 3,
    FIELDQ_BAD_ARGUMENT = 4,
    FIELDQ_NOT_STARTED = 5,
    FIELDQ_NOT_A_POLICY = 6,
    FIELDQ_DAMAGED = 7,
    FIELDQ_UNKNOWN_VERSION = 8,
    FIELDQ_WRONG_FINGERPRINT = 9,
    FIELDQ_RAM_TOO_SMALL = 10,
    FIELDQ_WRONG_ANSWER = 11,
    FIELDQ_NEEDS_AGENT = 12,
    FIELDQ_INPUT_COUNT = 13,
    FIELDQ_NOT_A_NUMBER = 14,
    FIELDQ_UNKNOWN_CHOICE = 15,
    FIELDQ_MASK_LENGTH = 16,
    FIELDQ_ALL_MASKED = 17,
    FIELDQ_CONTINUOUS_ACTIONS = 18,
    FIELDQ_FROZEN = 19,
    FIELDQ_REWARD_NOT_FINITE = 20,
    FIELDQ_NO_PENDING_ACTION = 21,
    FIELDQ_NO_POLICY = 22,
    FIELDQ_BAD_GEOMETRY = 23,
    FIELDQ_FLASH_FAILED = 24,
    FIELDQ_WORN_OUT = 25,
    FIELDQ_FLASH_TOO_SMALL = 26,
    FIELDQ_TOO_SOON = 27,
    FIELDQ_ON_TRIAL = 28,
    FIELDQ_ROLLED_BACK = 29,
    FIELDQ_NO_FALLBACK = 30,
    FIELDQ_UNSIGNED = 31,
    FIELDQ_WRONG_SIGNATURE = 32,
    FIELDQ_OLD_SEQUENCE = 33,
    FIELDQ_REFUSED = 34,
} fieldq_statuses;

// `FIELDQ_OK`, which is 0, or what went wrong. `fieldq_status_text` has it in words.
typedef int32_t fieldq_status;

// A running network with no corrections. This is the smallest way to use a policy.
typedef struct {
    size_t opaque[30];
} fieldq_network;

// A running policy of any kind. A table, or a network with corrections, learns in its RAM.
typedef struct {
    uint64_t alignment;
    size_t opaque[114];
} fieldq_agent;

// Where an action led: one of the three values below.
typedef uint32_t fieldq_outcome;

// A policy in flash, with what it has learned. Start it at each boot, and let it sleep before RAM is lost.
typedef struct {
    uint64_t alignment;
    size_t opaque[220];
} fieldq_device;

// Whole pages of NOR flash that nothing else uses. An `offset` counts from their start. A callback
// returns 0 once its change can be read at `address`, past any cache, and anything else if it failed.
typedef struct {
    // Where the pages are read as memory, a multiple of 4. For a chip that is not mapped, it is a
    // copy in RAM that you fill before the start, and that the callbacks keep up to date.
    const void *address;
    // At least 14.
    uint32_t pages;
    // What one erase clears: a multiple of 32, from 256 on.
    uint32_t page_bytes;
    // The least that can be written: 1, 2, 4, 8, 16 or 32.
    uint32_t write_bytes;
    // Programs up to 32 erased bytes. They are whole words, aligned to 4 in RAM and to the write size in flash.
    int (*write)(void *context, uint32_t offset, const void *bytes, size_t count);
    // Sets every bit of the page that starts at `offset`.
    int (*erase)(void *context, uint32_t offset);
    // Yours, for the callbacks.
    void *context;
} fieldq_flash;

// What firmware tells its device. Whatever is zero has a safe default.
typedef struct {
    // This board's own number. It seeds learning, so that a fleet does not explore in step.
    uint64_t id;
    // The kind of board, in up to 20 bytes that outlast the device.
    const char *name;
    // The inputs and actions that the firmware was written for. No policy for others is taken.
    uint32_t fingerprint;
    // The least time between two snapshots, by default an hour. Saves go round their pages at most once in that time.
    uint32_t snapshot_seconds;
    // Lifts that limit on wear, for a board that cannot tell the time.
    bool has_no_clock;
    // Gives the log no pages, in the place of a twelfth. It counts only while the flash is blank.
    bool has_no_log;
} fieldq_config;

// How a device is doing.
typedef struct {
    // `FIELDQ_OK` if a policy runs, and else why not.
    fieldq_status policy;
    // That policy's sequence number.
    uint32_t sequence;
    // Whether it is rolled back unless it is confirmed.
    bool is_on_trial;
    // Whether an action waits for its reward, perhaps from before a sleep. An update drops it. After
    // a boot that followed no sleep it may be an older action, so explore instead.
    bool waits;
} fieldq_state;

// Gathers a stream's bytes into frames. It starts as all zeros.
typedef struct {
    size_t length;
    uint8_t frame[FIELDQ_FRAME_BYTES];
} fieldq_stream;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// A status in words, never null. A program that does not call this links none of them.
const char *fieldq_status_text(fieldq_status status);

// Checks the policy file that starts at `policy`, starts it in `ram`, and runs its known answers.
// Both are aligned to 4, and the weights are used in place. `fieldq inspect` shows the RAM that it
// needs, and the `fingerprint` of its inputs and actions.
fieldq_status fieldq_network_start(fieldq_network *network,
                                   const void *policy,
                                   size_t policy_bytes,
                                   uint32_t fingerprint,
                                   void *ram,
                                   size_t ram_bytes);

// Gives the index of the best allowed action, with no floating-point operation. For a policy with a
// history this is one step.
fieldq_status fieldq_network_act(fieldq_network *network,
                                 const float *inputs,
                                 size_t input_count,
                                 const bool *allowed,
                                 size_t actions,
                                 uint32_t *action);

// The same for whole readings, such as an ADC's counts. Equal numbers give equal actions.
fieldq_status fieldq_network_act_int32(fieldq_network *network,
                                       const int32_t *inputs,
                                       size_t input_count,
                                       const bool *allowed,
                                       size_t actions,
                                       uint32_t *action);

// The same step, for the simulator's own value of each of the action's `parts`. This is the call for
// continuous actions, which take no mask.
fieldq_status fieldq_network_decide(fieldq_network *network,
                                    const float *inputs,
                                    size_t input_count,
                                    const bool *allowed,
                                    size_t actions,
                                    float *values,
                                    size_t parts);

// Forgets the history of inputs.
fieldq_status fieldq_network_start_episode(fieldq_network *network);

// As `fieldq_network_start`, for any policy.
fieldq_status fieldq_agent_start(fieldq_agent *agent,
                                 const void *policy,
                                 size_t policy_bytes,
                                 uint32_t fingerprint,
                                 void *ram,
                                 size_t ram_bytes);

// As `fieldq_network_act`. Nothing is explored or learned.
fieldq_status fieldq_agent_act(fieldq_agent *agent,
                               const float *inputs,
                               size_t input_count,
                               const bool *allowed,
                               size_t actions,
                               uint32_t *action);

// As `fieldq_network_decide`.
fieldq_status fieldq_agent_decide(fieldq_agent *agent,
                                  const float *inputs,
                                  size_t input_count,
                                  const bool *allowed,
                                  size_t actions,
                                  float *values,
                                  size_t parts);

// Gives the value of each of the `actions`, in units of reward. This is no step.
fieldq_status fieldq_agent_q_values(fieldq_agent *agent,
                                    const float *inputs,
                                    size_t input_count,
                                    float *values,
                                    size_t actions);

// Gives them as the integers that the policy works with, which are the same on every core.
fieldq_status fieldq_agent_exact_values(fieldq_agent *agent,
                                        const float *inputs,
                                        size_t input_count,
                                        int64_t *values,
                                        size_t actions);

// Forgets the history of inputs, and any action that waits for its reward.
fieldq_status fieldq_agent_start_episode(fieldq_agent *agent);

// Restarts the random streams of learning. Give each board its own seed, or a fleet explores in step.
fieldq_status fieldq_agent_seed(fieldq_agent *agent, uint64_t seed);

// Starts an episode of learning: chooses an allowed action, as the policy's exploration says.
fieldq_status fieldq_agent_explore(fieldq_agent *agent,
                                   const float *inputs,
                                   size_t input_count,
                                   const bool *allowed,
                                   size_t actions,
                                   uint32_t *action);

// Learns from the `reward` of the last action, which led to these inputs. If the `outcome` is
// `FIELDQ_CONTINUES` it chooses the next action, and otherwise `action` may be null.
fieldq_status fieldq_agent_advance(fieldq_agent *agent,
                                   float reward,
                                   fieldq_outcome outcome,
                                   const float *inputs,
                                   size_t input_count,
                                   const bool *allowed,
                                   size_t actions,
                                   uint32_t *action);

// Starts the policy in `flash` from its last checkpoint. One that crashed on trial is rolled back, and
// it is no error if there is none. `ram` is aligned to 4, and is for the largest policy that it is to take.
// `flash` and `config` are copied.
fieldq_status fieldq_device_start(fieldq_device *device,
                                  const fieldq_flash *flash,
                                  const fieldq_config *config,
                                  void *ram,
                                  size_t ram_bytes);

// The same for a device that takes only signed policies. `key` is the 32 bytes that `fieldq keygen` prints.
fieldq_status fieldq_device_start_signed(fieldq_device *device,
                                         const fieldq_flash *flash,
                                         const fieldq_config *config,
                                         const uint8_t *key,
                                         size_t key_bytes,
                                         void *ram,
                                         size_t ram_bytes);

// Sees that the policy that is built into the firmware has been taken. Call it after each start. It
// installs the policy on the first boot, when new firmware brings another, and when nothing else runs.
// Otherwise it costs nothing, so what the board has learned or been sent since stays. If the policy
// is refused, the one before runs on, and then only the first call says so.
fieldq_status fieldq_device_provide(fieldq_device *device, const void *policy, size_t policy_bytes);

// Checks a whole policy that you have fetched by your own means, and starts it on a `trial` of so many
// decisions. It is aligned to 4. The old one keeps what it has learned, and runs on after any error.
fieldq_status fieldq_device_install(fieldq_device *device,
                                    const void *policy,
                                    size_t policy_bytes,
                                    uint32_t trial);

// Ends the trial of the policy that runs, and keeps it.
fieldq_status fieldq_device_confirm(fieldq_device *device);

// Goes back to the policy before this one, with what that had learned.
fieldq_status fieldq_device_roll_back(fieldq_device *device);

// Says how it is doing.
fieldq_status fieldq_device_state(fieldq_device *device, fieldq_state *state);

// As `fieldq_network_act`. It counts toward a trial, and nothing is learned or logged.
fieldq_status fieldq_device_act(fieldq_device *device,
                                const float *inputs,
                                size_t input_count,
                                const bool *allowed,
                                size_t actions,
                                uint32_t *action);

// Likewise as `fieldq_network_decide`.
fieldq_status fieldq_device_decide(fieldq_device *device,
                                   const float *inputs,
                                   size_t input_count,
                                   const bool *allowed,
                                   size_t actions,
                                   float *values,
                                   size_t parts);

// As `fieldq_agent_start_episode`.
fieldq_status fieldq_device_start_episode(fieldq_device *device);

// As `fieldq_agent_explore`. A network with no corrections acts greedily.
fieldq_status fieldq_device_explore(fieldq_device *device,
                                    const float *inputs,
                                    size_t input_count,
                                    const bool *allowed,
                                    size_t actions,
                                    uint32_t *action);

// As `fieldq_agent_advance`, and it learns if the policy can.
fieldq_status fieldq_device_advance(fieldq_device *device,
                                    float reward,
                                    fieldq_outcome outcome,
                                    const float *inputs,
                                    size_t input_count,
                                    const bool *allowed,
                                    size_t actions,
                                    uint32_t *action);

// Turns on or off the log of what `explore` and `advance` see, for `fieldq pull --log`. It is off after each start.
fieldq_status fieldq_device_set_logging(fieldq_device *device,
                                        bool is_logging);

// Writes a checkpoint. What was learned since the last one is lost in a power cut. `now` is in seconds,
// on any clock that runs through sleep.
fieldq_status fieldq_device_save(fieldq_device *device, uint32_t now);

// The same, and a note that the next boot is no crash. It does no harm if RAM is kept after all.
fieldq_status fieldq_device_sleep(fieldq_device *device, uint32_t now);

// Answers one packet from `fieldq flash`, `pull`, `status`, `confirm` or `rollback`, and overwrites it.
// `reply` has `room` for `FIELDQ_FRAME_BYTES`. Send its first `reply_bytes`, which are none after a damaged packet.
fieldq_status fieldq_device_serve(fieldq_device *device,
                                  uint8_t *packet,
                                  size_t packet_bytes,
                                  uint8_t *reply,
                                  size_t room,
                                  size_t *reply_bytes);

// The same for one `byte` from a serial port. Most bytes get no reply. Your own text may share the port.
fieldq_status fieldq_device_feed(fieldq_device *device,
                                 fieldq_stream *stream,
                                 uint8_t byte,
                                 uint8_t *reply,
                                 size_t room,
                                 size_t *reply_bytes);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FIELDQ_H */
