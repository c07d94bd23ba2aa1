use crate::{
    Action, Error, Part,
    adapt::Corrections,
    error::require,
    format::{ActionKind, Body, Interface, Kind, KnownAnswers, ModelSpec},
    limits::{MAX_ACTIONS, MAX_CONTROLS, MAX_INPUTS},
    network::{ImageNetwork, Network},
    table::Table,
};

/// A checked policy file, borrowed from where it is stored.
///
/// ```
/// use agent_core::{Aligned, Error, Policy};
/// # static FILE: &agent_core::Aligned<[u8]> = &agent_core::Aligned(*include_bytes!("../samples/heater-network.fqp"));
///
/// let policy = Policy::load(&FILE.0)?;
/// assert_eq!((policy.inputs(), policy.actions(), policy.ram_bytes()), (2, 3, 64));
/// assert!(policy.require_fingerprint(0xa184_bc52).is_ok());
///
/// let erased_flash = Aligned([0xff; 64]);
/// assert_eq!(Policy::load(&erased_flash.0).err(), Some(Error::WrongMagic));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Policy<'a> {
    body: Body<'a>,
    model: Model<'a>,
    corrections: Option<Corrections<'a>>,
    /// The model's share of the data section.
    model_bytes: usize,
    inputs: usize,
    actions: usize,
    file_bytes: usize,
    pub(crate) known_answers: KnownAnswers<'a>,
}

/// What turns observations into Q-values, or into a continuous action.
#[derive(Clone, Copy, Debug)]
pub enum Model<'a> {
    /// An int8 dueling network or actor.
    Network(Network<'a>),
    /// A Q-table.
    Table(Table<'a>),
    /// A dueling network that sees an image.
    ImageNetwork(ImageNetwork<'a>),
}

impl<'a> Policy<'a> {
    /// Checks the policy file that starts `slot`, which must be aligned to 4 bytes: its CRC,
    /// shapes, shifts, and the bound on every accumulator. What follows the file is ignored.
    #[inline(never)]
    pub fn load(slot: &'a [u8]) -> Result<Self, Error> {
        let (body, mut data, file_bytes) =
            Body::<ModelSpec<'a>>::open::<false>(slot, Error::Malformed(Part::Body))?;
        let mut inputs = count_inputs(&body.interface).ok_or(Error::Malformed(Part::Inputs))?;
        let (actions, controls) = count_actions(&body.interface).ok_or(Error::Malformed(Part::Actions))?;
        let model = match &body.model {
            ModelSpec::Network => {
                let network = Network::load(&mut data)?;
                let spec = network.spec();
                require(inputs == spec.inputs.into(), Part::Inputs)?;
                require(
                    actions + controls == spec.outputs.into() && controls == network.ranges().len(),
                    Part::Layers,
                )?;
                Model::Network(network)
            }
            ModelSpec::ImageNetwork => {
                let network = ImageNetwork::load(&mut data)?;
                require(inputs == 1 && actions == network.dense().spec().outputs.into(), Part::Layers)?;
                inputs = network.dense().spec().inputs.into();
                Model::ImageNetwork(network)
            }
            ModelSpec::Table(_) if controls > 0 => return Err(Error::Malformed(Part::Actions)),
            ModelSpec::Table(spec) => Model::Table(Table::load(spec, inputs, actions, &mut data)?),
        };
        let model_bytes = body.data.len() - size_of_val(data.0);
        require(body.corrections.is_none() || matches!(model, Model::Network(_)), Part::Corrections)?;
        let corrections = body
            .corrections
            .as_ref()
            .map(|spec| Corrections::load(spec, inputs, actions, &mut data))
            .transpose()?;
        for (input, field) in body.interface.inputs.iter().enumerate() {
            let kind = match &model {
                Model::Network(network) => network.scalers().get(input).map(|scaler| scaler.kind()),
                Model::ImageNetwork(_) => Some(Kind::Real),
                Model::Table(table) => table.bins().axes().all().get(input).map(|axis| axis.kind()),
            };
            let tiled = corrections
                .as_ref()
                .map_or(kind, |own| own.pairs().axes().all().get(input).map(|axis| axis.kind()));
            require(field.kind.is_valid() && kind == Some(field.kind) && tiled == kind, Part::Inputs)?;
        }
        if let Model::Network(network) = &model {
            for (part, range) in body.interface.action_parts.iter().zip(network.ranges()) {
                let is_same = |low: f32, high: f32| [low, high].map(f32::to_bits) == range.map(f32::to_bits);
                require(
                    matches!(part.kind, ActionKind::Continuous { low, high, .. } if is_same(low, high)),
                    Part::Actions,
                )?;
            }
        }
        let known_answers = KnownAnswers::load(data, body.known_answers, inputs)?;
        Ok(Self { body, model, corrections, model_bytes, inputs, actions, file_bytes, known_answers })
    }

    /// Refuses a policy whose inputs or actions are not those that the firmware was written for.
    /// `fieldq inspect` shows the fingerprint to expect.
    pub fn require_fingerprint(&self, expected: u32) -> Result<(), Error> {
        self.body.interface.require_fingerprint(expected)
    }

    /// The names, settings and shapes as the file states them.
    pub fn body(&self) -> &Body<'a> {
        &self.body
    }

    /// The network or table.
    pub fn model(&self) -> &Model<'a> {
        &self.model
    }

    /// The model's part of the data section.
    pub fn model_data(&self) -> &'a [u8] {
        self.body.data.get(..self.model_bytes).unwrap_or_default()
    }

    /// What a network learns in the field, if anything.
    pub fn corrections(&self) -> Option<&Corrections<'a>> {
        self.corrections.as_ref()
    }

    /// How many numbers an observation has.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// How many observations a decision depends on: the present one, and those that the agent keeps.
    pub fn history(&self) -> usize {
        match &self.model {
            Model::Network(network) => network.spec().history.into(),
            Model::Table(_) => 1,
            Model::ImageNetwork(network) => network.dense().spec().history.into(),
        }
    }

    /// How many actions there are; zero if they are continuous.
    pub fn actions(&self) -> usize {
        self.actions
    }

    /// The steps that its table or its corrections have learned from.
    pub fn steps(&self) -> u32 {
        match &self.model {
            Model::Network(_) => self.corrections().map_or(0, |corrections| corrections.spec().steps),
            Model::Table(table) => table.spec().steps,
            Model::ImageNetwork(_) => 0,
        }
    }

    /// The length of the file.
    pub fn file_bytes(&self) -> usize {
        self.file_bytes
    }

    /// The RAM that [`Agent::new`](crate::Agent::new) needs. It is the same on every core.
    pub fn ram_bytes(&self) -> usize {
        match &self.model {
            Model::Network(network) => {
                network.ram_bytes() + self.corrections().map_or(0, Corrections::ram_bytes)
            }
            Model::ImageNetwork(network) => network.ram_bytes(),
            Model::Table(table) => table.ram_bytes(),
        }
    }

    /// The most of that RAM that a checkpoint holds. The rest is scratch.
    pub(crate) fn kept_bytes(&self) -> usize {
        match &self.model {
            Model::Network(network) => self.ram_bytes() - network.ram_bytes() + 4 * network.remembered(),
            Model::ImageNetwork(network) => 4 * network.remembered(),
            Model::Table(table) => table.ram_bytes(),
        }
    }

    /// The environment's own values for the parts of `action`: one for a `Discrete` space, and one
    /// for each dimension of a `MultiDiscrete` or a `Box`. Whole numbers are exact.
    pub fn action_values(&self, action: &Action) -> impl Iterator<Item = f32> {
        self.body.interface.action_values(action)
    }

    /// The name of `action`, if the environment gave names.
    pub fn action_name(&self, action: usize) -> Option<&'a str> {
        self.body.interface.action_names.iter().nth(action)
    }

    /// Observations, each with the [`Agent::digest`](crate::Agent::digest) that it gave at the
    /// start of an episode when the file was written.
    pub fn known_answers(&self) -> impl Iterator<Item = (&'a [f32], u32)> + use<'a> {
        self.known_answers
    }
}

fn count_inputs(interface: &Interface<'_>) -> Option<usize> {
    interface.inputs.checked_len().filter(|inputs| (1..=MAX_INPUTS).contains(inputs))
}

/// The number of actions and the number of continuous parts, of which one is zero.
fn count_actions(interface: &Interface<'_>) -> Option<(usize, usize)> {
    let parts = interface.action_parts.checked_len()?;
    let (mut actions, mut controls) = (1, 0);
    for kind in interface.action_parts.iter().map(|part| part.kind) {
        actions = Some(kind.count().saturating_mul(actions))
            .filter(|&actions| kind.is_valid() && actions <= MAX_ACTIONS)?;
        controls += usize::from(kind.count() == 0);
    }
    let names = interface.action_names.checked_len()?;
    let parts_fit = parts > 0 && (controls == 0 || controls == parts) && controls <= MAX_CONTROLS;
    (parts_fit && (names == 0 || names == actions)).then_some((actions, controls))
}
