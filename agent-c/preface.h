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