//! An agent that lives in flash.

use core::ffi::{CStr, c_char, c_void};

use agent_core::{Config, Device, signature::Key, storage::Standing};

use crate::{
    buffers::{Room, advance, check, fieldq_outcome, items, items_mut, mask, place},
    flash::fieldq_flash,
    handle::{Handle, expected},
    status::*,
};

/// The longest name of a kind of board.
const NAME_BYTES: usize = 20;

/// What firmware tells its device. Whatever is zero has a safe default.
#[repr(C)]
pub struct fieldq_config {
    /// This board's own number. It seeds learning, so that a fleet does not explore in step.
    pub id: u64,
    /// The kind of board, in up to 20 bytes that outlast the device.
    pub name: *const c_char,
    /// The inputs and actions that the firmware was written for. No policy for others is taken.
    pub fingerprint: u32,
    /// The least time between two snapshots, by default an hour. Saves go round their pages at most once in that time.
    pub snapshot_seconds: u32,
    /// Lifts that limit on wear, for a board that cannot tell the time.
    pub has_no_clock: bool,
    /// Gives the log no pages, in the place of a twelfth. It counts only while the flash is blank.
    pub has_no_log: bool,
}

/// How a device is doing.
#[repr(C)]
pub struct fieldq_state {
    /// `FIELDQ_OK` if a policy runs, and else why not.
    pub policy: fieldq_status,
    /// That policy's sequence number.
    pub sequence: u32,
    /// Whether it is rolled back unless it is confirmed.
    pub is_on_trial: bool,
    /// Whether an action waits for its reward, perhaps from before a sleep. An update drops it. After
    /// a boot that followed no sleep it may be an older action, so explore instead.
    pub waits: bool,
}

/// A policy in flash, with what it has learned. Start it at each boot, and let it sleep before RAM is lost.
#[repr(C)]
pub struct fieldq_device {
    alignment: u64,
    opaque: [usize; 220],
}

/// The device borrows the other two.
pub struct Mounted {
    pub device: Device<'static>,
    flash: fieldq_flash,
    config: Config,
}

impl Handle for fieldq_device {
    type Value = Mounted;
    const KIND: u8 = 0xd3;
}

/// The device alone, since a reference to all of [`Mounted`] would overlap what it borrows.
pub unsafe fn device_of<'a>(handle: *mut fieldq_device) -> Result<&'a mut Device<'static>> {
    // SAFETY: the handle has been started.
    unsafe { Handle::pointer(handle).map(|mounted| &mut (*mounted).device) }
}

unsafe fn start(
    device: *mut fieldq_device,
    flash: *const fieldq_flash,
    config: *const fieldq_config,
    key: Result<Option<Key>>,
    (ram, ram_bytes): (*mut c_void, usize),
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules, so the handle stays where its device points to it.
    status_of(|| unsafe {
        Handle::start(device, |place| {
            check(flash).and(check(config))?;
            let fieldq_config { id, name, fingerprint, snapshot_seconds, has_no_clock, has_no_log } = *config;
            let name = if name.is_null() { Ok("") } else { CStr::from_ptr(name).to_str() };
            let default = Config::new(
                name.ok().filter(|name| name.len() <= NAME_BYTES).ok_or(FIELDQ_BAD_ARGUMENT)?,
                id,
            );
            let snapshot_seconds = match snapshot_seconds {
                _ if has_no_clock => 0,
                0 => default.snapshot_seconds,
                seconds => seconds,
            };
            let (fingerprint, log_pages, mounted) =
                (expected(fingerprint), has_no_log.then_some(0), place.as_mut_ptr());
            (&raw mut (*mounted).config).write(Config {
                fingerprint,
                key: key?,
                snapshot_seconds,
                log_pages,
                ..default
            });
            (&raw mut (*mounted).flash).write((*flash).checked()?);
            let ram = items_mut(ram.cast(), ram_bytes)?;
            (&raw mut (*mounted).device).write(Device::start(
                &mut (*mounted).flash,
                ram,
                &(*mounted).config,
            )?);
            Ok(())
        })
    })
}

/// Starts the policy in `flash` from its last checkpoint. One that crashed on trial is rolled back, and
/// it is no error if there is none. `ram` is aligned to 4, and is for the largest policy that it is to take.
/// `flash` and `config` are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_start(
    device: *mut fieldq_device,
    flash: *const fieldq_flash,
    config: *const fieldq_config,
    ram: *mut c_void,
    ram_bytes: usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    unsafe { start(device, flash, config, Ok(None), (ram, ram_bytes)) }
}

/// The same for a device that takes only signed policies. `key` is the 32 bytes that `fieldq keygen` prints.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_start_signed(
    device: *mut fieldq_device,
    flash: *const fieldq_flash,
    config: *const fieldq_config,
    key: *const u8,
    key_bytes: usize,
    ram: *mut c_void,
    ram_bytes: usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    unsafe {
        let key = items(key, key_bytes).and_then(|key| key.try_into().or(Err(FIELDQ_BAD_ARGUMENT)));
        start(device, flash, config, key.map(|key| Some(Key::new(key))), (ram, ram_bytes))
    }
}

/// Sees that the policy that is built into the firmware has been taken. Call it after each start. It
/// installs the policy on the first boot, when new firmware brings another, and when nothing else runs.
/// Otherwise it costs nothing, so what the board has learned or been sent since stays. If the policy
/// is refused, the one before runs on, and then only the first call says so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_provide(
    device: *mut fieldq_device,
    policy: *const c_void,
    policy_bytes: usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { Ok(device_of(device)?.provide(items(policy.cast(), policy_bytes)?)?) })
}

/// Checks a whole policy that you have fetched by your own means, and starts it on a `trial` of so many
/// decisions. It is aligned to 4. The old one keeps what it has learned, and runs on after any error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_install(
    device: *mut fieldq_device,
    policy: *const c_void,
    policy_bytes: usize,
    trial: u32,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { Ok(device_of(device)?.install(items(policy.cast(), policy_bytes)?, trial)?) })
}

/// Ends the trial of the policy that runs, and keeps it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_confirm(device: *mut fieldq_device) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { Ok(device_of(device)?.confirm()?) })
}

/// Goes back to the policy before this one, with what that had learned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_roll_back(device: *mut fieldq_device) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { Ok(device_of(device)?.roll_back()?) })
}

/// Says how it is doing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_state(
    device: *mut fieldq_device,
    state: *mut fieldq_state,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let (device, state) = (device_of(device)?, place(state)?);
        let [running, _] = device.slots();
        state.write(fieldq_state {
            policy: status_of(|| Ok(device.with_agent(|_, _| Ok(()))?)),
            sequence: running.sequence,
            is_on_trial: matches!(running.standing, Standing::OnTrial(_)),
            waits: device.waits(),
        });
        Ok(())
    })
}

/// As `fieldq_network_act`. It counts toward a trial, and nothing is learned or logged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_act(
    device: *mut fieldq_device,
    inputs: *const f32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    action: *mut u32,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let (device, action) = (device_of(device)?, place(action)?);
        action.write(device.act(items(inputs, input_count)?, mask(allowed, actions)?)? as u32);
        Ok(())
    })
}

/// Likewise as `fieldq_network_decide`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_decide(
    device: *mut fieldq_device,
    inputs: *const f32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    values: *mut f32,
    parts: usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let (device, room) = (device_of(device)?, Room::new(values, parts)?);
        let (inputs, mask) = (items(inputs, input_count)?, mask(allowed, actions)?);
        room.require(device.with_agent(|_, interface| Ok(interface.action_parts.iter().count()))?)?;
        // A trial may end here, so the action's meaning is looked up afterwards.
        let action = device.decide(inputs, mask)?;
        device.with_agent(|_, interface| Ok(room.fill_with_action(interface, || Ok(action))))?
    })
}

/// As `fieldq_agent_start_episode`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_start_episode(device: *mut fieldq_device) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { device_of(device).map(Device::start_episode) })
}

/// As `fieldq_agent_explore`. A network with no corrections acts greedily.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_explore(
    device: *mut fieldq_device,
    inputs: *const f32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    action: *mut u32,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let (device, action) = (device_of(device)?, place(action)?);
        action.write(device.explore(items(inputs, input_count)?, mask(allowed, actions)?)? as u32);
        Ok(())
    })
}

/// As `fieldq_agent_advance`, and it learns if the policy can.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_advance(
    device: *mut fieldq_device,
    reward: f32,
    outcome: fieldq_outcome,
    inputs: *const f32,
    input_count: usize,
    allowed: *const bool,
    actions: usize,
    action: *mut u32,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let device = device_of(device)?;
        advance(outcome, (inputs, input_count), (allowed, actions), action, |next| {
            device.advance(reward, next)
        })
    })
}

/// Turns on or off the log of what `explore` and `advance` see, for `fieldq pull --log`. It is off after each start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_set_logging(
    device: *mut fieldq_device,
    is_logging: bool,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { device_of(device).map(|device| device.set_logging(is_logging)) })
}

/// Writes a checkpoint. What was learned since the last one is lost in a power cut. `now` is in seconds,
/// on any clock that runs through sleep.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_save(device: *mut fieldq_device, now: u32) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { Ok(device_of(device)?.save(now).map(drop)?) })
}

/// The same, and a note that the next boot is no crash. It does no harm if RAM is kept after all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_sleep(device: *mut fieldq_device, now: u32) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe { Ok(device_of(device)?.sleep(now).map(drop)?) })
}
