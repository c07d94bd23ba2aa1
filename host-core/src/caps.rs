//! What a policy needs of a board, against what the settings allow.

use std::fmt;

use anyhow::Result;

use crate::{counting::worst_case, policy::PolicyFile, settings::ExportSettings};

/// The caps that a policy is over. It shows what the policy needs for each.
#[derive(Debug)]
pub struct Excess(Vec<String>);

/// How the policy is over the caps, if it is. With a board, it is measured as that board gets it.
pub fn excess(file: &PolicyFile, caps: &ExportSettings) -> Result<Option<Excess>> {
    let machine = caps.machine()?;
    let file = file.packed_for(machine.is_some_and(|machine| machine.has_helium))?;
    let mut needs = vec![
        (file.bytes().len(), "bytes".into(), "--budget", caps.budget),
        (file.policy().ram_bytes(), "bytes of RAM".into(), "--ram", caps.ram),
    ];
    if let Some(machine) = machine.filter(|_| caps.instructions.is_some()) {
        let what = format!("instructions at worst on {}", machine.name);
        needs.push((worst_case(machine, &file)? as usize, what, "--instructions", caps.instructions));
    }
    let over = |(needed, what, option, cap): (usize, String, &str, Option<usize>)| {
        cap.filter(|&cap| needed > cap).map(|cap| format!("{needed} {what} where {option} is {cap}"))
    };
    Ok(Some(Excess(needs.into_iter().filter_map(over).collect())).filter(|Excess(over)| !over.is_empty()))
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "needs {}", self.0.join(", and "))
    }
}
