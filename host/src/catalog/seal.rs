//! Encryption at rest, with XChaCha20-Poly1305.
//!
//! The key file has one key a line. The first encrypts, and any of them decrypts, so a rotation
//! that is cut short loses nothing.

use std::path::{Path, PathBuf};
use std::sync::RwLock;

use anyhow::{Context, Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};

use sha2::{Digest, Sha256};

use crate::data::Folder;

type Key = [u8; 32];

pub struct Seal {
    file: PathBuf,
    keys: RwLock<Vec<Key>>,
}

/// What to do if there is no key file. A new key is right only for a new catalog.
#[derive(PartialEq)]
pub enum IfMissing {
    Create,
    Fail,
}

impl Seal {
    pub fn open(file: &Path, if_missing: IfMissing) -> Result<Self> {
        let seal = Self { file: std::path::absolute(file)?, keys: RwLock::default() };
        if if_missing == IfMissing::Create && !file.try_exists()? {
            return seal.add_key().map(|()| seal);
        }
        let text = std::fs::read_to_string(file).with_context(|| {
            format!("cannot read the catalog's key from {}. Restore it, or give its place with --key-file", file.display())
        })?;
        let key = |line| BASE64_STANDARD.decode(line).ok()?.try_into().ok();
        let keys: Option<Vec<_>> =
            text.trim_start_matches('\u{feff}').split_whitespace().map(key).collect();
        *seal.keys.write().unwrap() = keys.filter(|keys| !keys.is_empty()).with_context(|| {
            format!(
                "{} is not a key: each line must be 32 bytes in base64. Restore it",
                file.display()
            )
        })?;
        Ok(seal)
    }

    pub fn has_old_keys(&self) -> bool {
        self.keys.read().unwrap().len() > 1
    }

    /// Adds a key, with which everything is encrypted from now on.
    pub fn add_key(&self) -> Result<()> {
        self.change(|keys| keys.insert(0, rand::random()))
    }

    /// Call it once all is encrypted with the latest.
    pub fn drop_old_keys(&self) -> Result<()> {
        self.change(|keys| keys.truncate(1))
    }

    /// Tells texts apart, and lets nobody without the key test a guess at a secret in one.
    pub(super) fn fingerprint(&self, plain: &[u8]) -> String {
        let hash = Sha256::new_with_prefix(self.keys.read().unwrap()[0]).chain_update(plain);
        hex::encode(&hash.finalize()[..12])
    }

    /// The nonce, and then the ciphertext. It opens only for the same `place`.
    pub(super) fn encrypt(&self, place: &str, plain: &[u8]) -> Result<Vec<u8>> {
        let (nonce, cipher): ([u8; 24], _) =
            (rand::random(), cipher(&self.keys.read().unwrap()[0]));
        let sealed = cipher.encrypt(&nonce.into(), Payload { msg: plain, aad: place.as_bytes() });
        Ok([&nonce[..], &sealed.map_err(|_| anyhow!("{place} is too large"))?].concat())
    }

    pub(super) fn decrypt(&self, place: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let open = |key| {
            let (nonce, msg) = sealed.split_first_chunk::<24>()?;
            cipher(key).decrypt(nonce.into(), Payload { msg, aad: place.as_bytes() }).ok()
        };
        self.keys.read().unwrap().iter().find_map(open).with_context(|| {
            format!(
                "{} does not open {place}; restore the key that belongs to this catalog",
                self.file.display()
            )
        })
    }

    fn change(&self, change: impl FnOnce(&mut Vec<Key>)) -> Result<()> {
        let mut keys = self.keys.read().unwrap().clone();
        change(&mut keys);
        let lines: String = keys.iter().map(|key| BASE64_STANDARD.encode(key) + "\n").collect();
        let name = self.file.file_name().unwrap_or_default().to_string_lossy();
        Folder::open(&self.file.with_file_name(""))
            .and_then(|folder| folder.replace(&name, lines.as_bytes()))
            .with_context(|| format!("cannot write the key to {}", self.file.display()))?;
        *self.keys.write().unwrap() = keys;
        Ok(())
    }
}

fn cipher(key: &Key) -> XChaCha20Poly1305 {
    XChaCha20Poly1305::new(key.into())
}
