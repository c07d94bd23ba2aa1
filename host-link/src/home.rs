//! Where the files for boards are: `firmware` has ours for each, and `lib` the libraries of a bundle.

use std::{env, path::PathBuf};

/// How to get them.
pub const MISSING: &str =
    "the wheel has them; or run `cargo xtask firmware` in a checkout, and set FIELDQ_HOME to its .tools";

/// The user's `FIELDQ_HOME`; or the wheel's folder, if this program is in its `bin`; or else `.tools`
/// in the checkout that this was built from.
pub fn folder() -> PathBuf {
    let wheel = || {
        Some(env::current_exe().ok()?.ancestors().nth(2)?.to_owned())
            .filter(|own| own.join("py.typed").exists())
    };
    let checkout = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).with_file_name(".tools");
    env::var_os("FIELDQ_HOME").map(PathBuf::from).or_else(wheel).unwrap_or_else(checkout)
}
