//! Ed25519 keys, in the PEM files that OpenSSL has too.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ed25519_compact::{KeyPair, PublicKey, SecretKey};

use crate::{
    files::{self, READABLE, Staged},
    policy::PolicyFile,
};

/// Writes a new secret key, which only its owner can read, and its public key beside it. Neither
/// replaces a file, since a board that trusts a lost key takes no update. Returns the public one and its place.
pub fn generate(secret: &Path) -> Result<([u8; 32], PathBuf)> {
    let (pair, public) = (KeyPair::generate(), secret.with_extension("pub"));
    ensure!(public != secret, "name the secret key, as in fleet.key; the public one becomes fleet.pub");
    for path in [secret, &public] {
        ensure!(
            !path.exists(),
            "{} exists, and a key is never replaced; choose another --out",
            path.display()
        );
    }
    let secret = Staged::new(secret, pair.sk.to_pem().as_bytes(), 0o600)?;
    [secret, Staged::new(&public, pair.pk.to_pem().as_bytes(), READABLE)?]
        .into_iter()
        .try_for_each(Staged::commit)?;
    Ok((*pair.pk, public))
}

/// The bytes of the public key in a file.
pub fn read_public(path: &Path) -> Result<[u8; 32]> {
    let key = PublicKey::from_pem(&files::read_text(path)?);
    Ok(*key.with_context(|| {
        format!("{} is not an Ed25519 public key; use the .pub of `fieldq keygen`", path.display())
    })?)
}

/// The policy with this sequence number, signed with the secret key in a file.
pub fn sign(file: &PolicyFile, key: &Path, sequence: u32) -> Result<PolicyFile> {
    let secret = SecretKey::from_pem(&files::read_text(key)?).with_context(|| {
        format!("{} is not an Ed25519 secret key, as `fieldq keygen` writes", key.display())
    })?;
    let file = file.with_sequence(sequence)?;
    file.with_signature(&secret.sign(file.bytes(), None))
}
