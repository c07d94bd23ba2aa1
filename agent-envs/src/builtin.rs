use crate::{Acrobot, CartPole, CliffWalking, Environment, FrozenLake, MountainCar};

/// Any of the built-in tasks, held with no heap.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant is its type")]
pub enum Builtin {
    CartPole(CartPole),
    Acrobot(Acrobot),
    MountainCar(MountainCar),
    CliffWalking(CliffWalking),
    FrozenLake(FrozenLake),
    FrozenLake8x8(FrozenLake<8>),
}

impl Builtin {
    /// Every task.
    pub fn all() -> [Self; 6] {
        [
            Self::CartPole(CartPole::default()),
            Self::Acrobot(Acrobot::default()),
            Self::MountainCar(MountainCar::default()),
            Self::CliffWalking(CliffWalking::default()),
            Self::FrozenLake(FrozenLake::default()),
            Self::FrozenLake8x8(FrozenLake::default()),
        ]
    }

    /// The task with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let has_name =
            |mut task: Self| task.environment().spec().name.eq_ignore_ascii_case(name).then_some(task);
        Self::all().into_iter().find_map(has_name)
    }

    /// The simulator.
    pub fn environment(&mut self) -> &mut dyn Environment {
        match self {
            Self::CartPole(task) => task,
            Self::Acrobot(task) => task,
            Self::MountainCar(task) => task,
            Self::CliffWalking(task) => task,
            Self::FrozenLake(task) => task,
            Self::FrozenLake8x8(task) => task,
        }
    }
}
