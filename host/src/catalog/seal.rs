//! Encryption at rest, with XChaCha20-Poly1305.

use anyhow::{Context, Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};

use crate::data::Folder;

const KEY_FILE: &str = "secret.key";

pub struct Seal(XChaCha20Poly1305);

impl Seal {
    pub fn open(data: &Folder) -> Result<Self> {
        let key = BASE64_STANDARD
            .decode(data.secret(KEY_FILE, || BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))?)
            .ok();
        let cipher = key.and_then(|key| XChaCha20Poly1305::new_from_slice(&key).ok());
        cipher
            .map(Self)
            .with_context(|| format!("{KEY_FILE} in the data folder is not a key; restore it"))
    }

    /// The nonce, and then the ciphertext. It opens only for the same `place`.
    pub fn encrypt(&self, place: &str, plain: &[u8]) -> Result<Vec<u8>> {
        let nonce: [u8; 24] = rand::random();
        let sealed = self.0.encrypt(&nonce.into(), Payload { msg: plain, aad: place.as_bytes() });
        Ok([&nonce[..], &sealed.map_err(|_| anyhow!("{place} is too large"))?].concat())
    }

    pub fn decrypt(&self, place: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let open = |(nonce, msg): (&[u8; 24], _)| {
            self.0.decrypt(nonce.into(), Payload { msg, aad: place.as_bytes() }).ok()
        };
        sealed.split_first_chunk().and_then(open).with_context(|| format!("{KEY_FILE} in the data folder does not open {place}; restore the key that belongs to this catalog"))
    }
}
