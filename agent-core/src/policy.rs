use crate::{
    Error, Part,
    error::require,
    format::{Body, Data, Interface, Kind, ModelSpec, POLICY, envelope::HEADER_BYTES},
    limits::{MAX_ACTIONS, MAX_INPUTS},
    network::Network,
    table::Table,
};

/// A checked policy file, borrowed from where it is stored.
#[derive(Clone, Debug)]
pub struct Policy<'a> {
    body: Body<'a>,
    model: Model<'a>,
    inputs: usize,
    actions: usize,
    file_bytes: usize,
    /// For each known answer, an observation and then the bits of its Q-values' digest.
    known_answers: &'a [u32],
}

/// What turns observations into Q-values.
#[derive(Clone, Copy, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub enum Model<'a> {
    /// An int8 dueling network.
    Network(Network<'a>),
    /// A Q-table.
    Table(Table<'a>),
}

impl<'a> Policy<'a> {
    /// Checks the policy file that starts `slot`, which must be aligned to 4 bytes: its CRC,
    /// shapes, shifts, and the bound on every accumulator. What follows the file is ignored.
    pub fn load(slot: &'a [u8]) -> Result<Self, Error> {
        let bytes = POLICY.open(slot)?;
        let (body, rest): (Body<'a>, _) =
            postcard::take_from_bytes(bytes).map_err(|_| Error::Malformed(Part::Body))?;
        require(rest.is_empty() && bytes.len() % 4 == 0 && body.data.len() % 4 == 0, Part::Body)?;
        let mut data = Data(bytemuck::try_cast_slice(body.data).map_err(|_| Error::Misaligned)?);

        let inputs = count_inputs(&body.interface).ok_or(Error::Malformed(Part::Inputs))?;
        let actions = count_actions(&body.interface).ok_or(Error::Malformed(Part::Actions))?;
        let model = match &body.model {
            ModelSpec::Network(spec) => Model::Network(Network::load(spec, inputs, actions, &mut data)?),
            ModelSpec::Table(spec) => Model::Table(Table::load(spec, inputs, actions, &mut data)?),
        };
        for (input, field) in body.interface.inputs.iter().enumerate() {
            let kind = match &model {
                Model::Network(network) => network.scalers().get(input).map(|scaler| scaler.kind()),
                Model::Table(table) => table.bins().axes().get(input).map(|axis| axis.kind()),
            };
            require(field.kind.is_valid() && kind == Some(field.kind), Part::Inputs)?;
        }
        let known_answers = data.take(usize::from(body.known_answers) * (inputs + 1))?;
        require(data.0.is_empty(), Part::Body)?;
        Ok(Self { body, model, inputs, actions, file_bytes: HEADER_BYTES + bytes.len(), known_answers })
    }

    /// Refuses a policy whose inputs or actions are not those that the firmware was written for.
    /// `fieldq inspect` shows the fingerprint to expect.
    pub fn require_fingerprint(&self, expected: u32) -> Result<(), Error> {
        match self.body.interface.fingerprint() {
            found if found == expected => Ok(()),
            found => Err(Error::WrongFingerprint { expected, found }),
        }
    }

    /// The names, settings and shapes as the file states them.
    pub fn body(&self) -> &Body<'a> {
        &self.body
    }

    /// The network or table.
    pub fn model(&self) -> &Model<'a> {
        &self.model
    }

    /// How many numbers an observation has.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// How many actions there are.
    pub fn actions(&self) -> usize {
        self.actions
    }

    /// The length of the file.
    pub fn file_bytes(&self) -> usize {
        self.file_bytes
    }

    /// The RAM that [`Agent::new`](crate::Agent::new) needs. It is the same on every core.
    pub fn ram_bytes(&self) -> usize {
        match &self.model {
            Model::Network(network) => network.ram_bytes(),
            Model::Table(table) => table.values().len(),
        }
    }

    /// The environment's own values for the parts of `action`: one value for a `Discrete` space,
    /// several for `MultiDiscrete`.
    pub fn action_values(&self, action: usize) -> impl Iterator<Item = i32> + use<'a> {
        let (mut rest, mut place) = (action, self.actions);
        self.body.interface.action_parts.iter().map_while(move |part| {
            let Kind::Choice { start, count } = part.kind else { return None };
            place = place.checked_div(count as usize)?;
            let position = rest.checked_div(place)?;
            rest %= place;
            (position < count as usize).then(|| start + position as i32)
        })
    }

    /// The name of `action`, if the environment gave names.
    pub fn action_name(&self, action: usize) -> Option<&'a str> {
        self.body.interface.action_names.iter().nth(action)
    }

    /// Observations, each with the [`QValues::digest`](crate::QValues::digest) that it gave when
    /// the file was written.
    pub fn known_answers(&self) -> impl Iterator<Item = (&'a [f32], u32)> + use<'a> {
        let (mut rest, inputs) = (Data(self.known_answers), self.inputs);
        core::iter::from_fn(move || Some((rest.take(inputs).ok()?, *rest.take(1).ok()?.first()?)))
    }
}

fn count_inputs(interface: &Interface<'_>) -> Option<usize> {
    interface.inputs.checked_len().filter(|inputs| (1..=MAX_INPUTS).contains(inputs))
}

fn count_actions(interface: &Interface<'_>) -> Option<usize> {
    let parts = interface.action_parts.checked_len()?;
    let actions = interface.action_parts.iter().try_fold(1, |actions, part| match part.kind {
        Kind::Choice { count, .. } if part.kind.is_valid() => {
            Some(actions * count as usize).filter(|&actions| actions <= MAX_ACTIONS)
        }
        _ => None,
    })?;
    let names = interface.action_names.checked_len()?;
    (parts > 0 && (names == 0 || names == actions)).then_some(actions)
}
