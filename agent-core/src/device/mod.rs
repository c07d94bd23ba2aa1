//! An agent that lives in flash: it survives power cuts, takes updates, and keeps a log.

mod decisions;
mod serving;
mod updates;

use core::{marker::PhantomData, ptr::NonNull};

use crate::{
    Agent, Error, Policy,
    format::Interface,
    signature::Key,
    state::{self, DEVICE_SCALARS, State},
    storage::{Checkpoints, Ending, Flash, Ledger, Medium, Saved, Slot, Standing, log::Log},
};

/// What firmware tells its [`Device`].
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// The kind of board, in up to 20 bytes.
    pub name: &'static str,
    /// This board's own number. It seeds learning, so that a fleet does not explore in step.
    pub id: u64,
    /// The inputs and actions that the firmware was written for. With none, an update must match
    /// the policy that runs, unless the host says otherwise.
    pub fingerprint: Option<u32>,
    /// With a key, only policies that it has signed are taken, and none older than one that was confirmed.
    pub key: Option<Key>,
    /// The least time between two snapshots. Saves go round their pages at most once in that time.
    pub snapshot_seconds: u32,
    /// The pages at the start of the flash that are not the device's.
    pub reserved_pages: u32,
    /// The pages of the log, 0 or at least 2, where the flash is blank. By default a twelfth.
    pub log_pages: Option<u32>,
    /// Likewise, whether the first policy gets both banks. It can then be twice as large, and cannot be updated.
    pub is_sole: bool,
}

impl Config {
    /// No fingerprint or key, and a snapshot an hour at most.
    pub const fn new(name: &'static str, id: u64) -> Self {
        Self {
            name,
            id,
            fingerprint: None,
            key: None,
            snapshot_seconds: 3600,
            reserved_pages: 0,
            log_pages: None,
            is_sole: false,
        }
    }
}

/// The policy in flash, with what it has learned. Start one at each boot, and call
/// [`sleep`](Self::sleep) before RAM is lost.
///
/// ```
/// use agent_core::{Aligned, Config, Device, Error, Mask, storage::Memory, table::Next};
///
/// fn wake(device: &mut Device<'_>, reward: f32, sensors: &[f32], now: u32) -> Result<Option<usize>, Error> {
///     let action = match device.waits() {
///         true => device.advance(reward, Next::Continues(sensors, Mask::ALL))?,
///         false => Some(device.explore(sensors, Mask::ALL)?),
///     };
///     device.sleep(now).map(|_| action)
/// }
///
/// static FILE: &Aligned<[u8]> = &Aligned(*include_bytes!("../../samples/heater-table.fqp"));
///
/// let (mut words, config) = ([0; 8192], Config::new("heater", 7));
/// for (now, had_acted) in [(0, false), (60, true)] {
///     // Each boot has the same flash, and new RAM.
///     let (mut flash, mut ram) = (Memory::new(&mut words, 1024, 4), Aligned([0; 1024]));
///     let mut device = Device::start(&mut flash, &mut ram.0, &config)?;
///     device.provide(&FILE.0)?;
///     assert_eq!(device.waits(), had_acted);
///     wake(&mut device, -18.5, &[21.5, 10.0], now)?;
/// }
/// # Ok::<(), Error>(())
/// ```
pub struct Device<'a> {
    /// It borrows `ram` and its bank's file, which are not touched until it is gone. No caller
    /// sees its lifetime, since it may go sooner than that.
    running: Result<Running<'a>, Error>,
    ram: NonNull<[u8]>,
    borrow: PhantomData<&'a mut [u8]>,
    medium: Medium<'a>,
    ledger: Ledger,
    config: &'a Config,
    is_logging: bool,
    unlogged: u32,
}

struct Running<'a> {
    agent: Agent<'a>,
    interface: Interface<'a>,
    checkpoints: Checkpoints,
    /// Mounted when it is first needed, which spares a device that does not log the time.
    log: Option<Log>,
    /// The time of the last snapshot, and what became of the last decision.
    scalars: [u32; DEVICE_SCALARS],
}

impl Running<'_> {
    fn with_state<T>(&mut self, work: impl FnOnce(&mut Checkpoints, &mut State<'_>) -> T) -> T {
        state::lend(self.agent.stateful(), &mut self.scalars, |state| work(&mut self.checkpoints, state))
    }
}

impl<'a> Device<'a> {
    /// Starts the policy in `flash` from its last checkpoint, in `ram` that is aligned to 4. One that
    /// crashed on trial or does not start is rolled back. It is no error if there is none.
    // Inlined, it would leave a second copy of the device on its caller's stack.
    #[inline(never)]
    pub fn start(flash: &'a mut dyn Flash, ram: &'a mut [u8], config: &'a Config) -> Result<Self, Error> {
        let mut device = Self::mount(flash, ram, config);
        device.iter_mut().for_each(Self::launch);
        device
    }

    #[inline(never)]
    fn mount(flash: &'a mut dyn Flash, ram: &'a mut [u8], config: &'a Config) -> Result<Self, Error> {
        let medium = Medium::new(flash)?;
        if !ram.as_ptr().addr().is_multiple_of(4) {
            return Err(Error::Misaligned);
        }
        let mut device = Self {
            running: Err(Error::NoPolicy),
            ram: NonNull::from(ram),
            borrow: PhantomData,
            ledger: Ledger::mount(&medium, config)?,
            medium,
            config,
            is_logging: false,
            unlogged: 0,
        };
        if device.is_on_trial() && device.ledger.book.is_awake {
            device.withdraw(Ending::Crashed);
        }
        Ok(device)
    }

    /// The policy that runs, and the other: one to fall back on, one that is arriving, or one
    /// that was rolled back.
    pub fn slots(&self) -> [Slot; 2] {
        [self.ledger.book.running, self.ledger.book.spare]
    }

    /// Loads the policy that runs, for its names and the values of its actions.
    pub fn policy(&self) -> Result<Policy<'_>, Error> {
        self.running.as_ref().map_err(|error| *error)?;
        Policy::load(self.file(true))
    }

    /// Lends `work` the agent and what its numbers mean. Decisions that it makes there are not
    /// logged, and do not count toward a trial.
    pub fn with_agent<T>(
        &mut self,
        work: impl for<'x> FnOnce(&mut Agent<'x>, &Interface<'x>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Running { agent, interface, .. } = self.running()?;
        work(agent, interface)
    }

    /// Writes a checkpoint. `now` is in seconds on any clock that runs through sleep. When the journal
    /// is full and a snapshot would come too soon, that is an error, and RAM still has everything.
    pub fn save(&mut self, now: u32) -> Result<Saved, Error> {
        self.checkpoint(Some(now))
    }

    /// [`save`](Self::save), and a note that the next boot is no crash. A trial and a transfer
    /// then go on from where they are. It does no harm if RAM is kept after all.
    pub fn sleep(&mut self, now: u32) -> Result<Saved, Error> {
        self.rest(Some(now))
    }

    fn rest(&mut self, now: Option<u32>) -> Result<Saved, Error> {
        let saved = if self.running.is_ok() { self.checkpoint(now) } else { Ok(Saved::Nothing) };
        self.ledger.book.is_awake = false;
        self.ledger.flush(&mut self.medium).and(saved)
    }

    fn checkpoint(&mut self, now: Option<u32>) -> Result<Saved, Error> {
        let running = self.running.as_mut().map_err(|error| *error)?;
        let limit = now.map(|now| (now, self.config.snapshot_seconds));
        running.with_state(|checkpoints, state| checkpoints.save(&mut self.medium, state, limit))
    }

    fn running(&mut self) -> Result<&mut Running<'a>, Error> {
        self.running.as_mut().map_err(|error| *error)
    }

    fn is_on_trial(&self) -> bool {
        matches!(self.ledger.book.running.standing, Standing::OnTrial(_))
    }

    fn file(&self, is_running: bool) -> &[u8] {
        bytemuck::must_cast_slice(self.medium.words(self.ledger.file(self.medium.sizes, is_running)))
    }

    fn checkpoints(&self, is_running: bool) -> Checkpoints {
        let (pages, salt) = self.ledger.checkpoints(self.medium.sizes, is_running);
        Checkpoints::mount(&self.medium, pages, salt)
    }

    /// Starts what the ledger says, or else what there is to fall back on.
    #[inline(never)]
    fn launch(&mut self) {
        self.running = Err(Error::NoPolicy);
        while self.ledger.book.running.standing != Standing::Empty {
            let Err(error) = self.stay_awake().and_then(|()| self.load(true)) else { return self.restore() };
            // If the firmware suits neither, the next firmware should find the newer one in place.
            if !self.is_on_trial() && self.check_fallback().and_then(|()| self.load(false)).is_err() {
                return self.running = Err(error);
            }
            self.withdraw(Ending::Failed);
        }
    }

    #[inline(never)]
    fn load(&mut self, is_running: bool) -> Result<(), Error> {
        // SAFETY: no agent runs, and this one is dropped before either is used again.
        let (file, ram) = unsafe {
            (self.medium.lasting_words(self.ledger.file(self.medium.sizes, is_running)), self.ram.as_mut())
        };
        let policy = Policy::load(bytemuck::must_cast_slice(file));
        let policy = policy.as_ref().map_err(|error| *error)?;
        self.config.fingerprint.map_or(Ok(()), |expected| policy.require_fingerprint(expected))?;
        self.adopt(Agent::new(policy, ram), policy.body().interface)
    }

    // Inlined, its copies would be on the stack while the agent starts.
    #[inline(never)]
    fn adopt(&mut self, agent: Result<Agent<'a>, Error>, interface: Interface<'a>) -> Result<(), Error> {
        let checkpoints = self.checkpoints(true);
        self.running = Ok(Running { agent: agent?, interface, checkpoints, log: None, scalars: [0; _] });
        Ok(())
    }

    #[inline(never)]
    fn restore(&mut self) {
        if let Ok(running) = &mut self.running {
            running.agent.seed(self.config.id ^ u64::from(self.ledger.book.running.install) << 40);
            running.with_state(|checkpoints, state| checkpoints.restore(&self.medium, state));
        }
    }
}
