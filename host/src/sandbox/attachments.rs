//! Files that travel in a component's last section, as the contract describes.

use anyhow::{Context, Result};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::BinaryReader;

const SECTION: &str = "sluicebox:attachments";
/// The magic number and the version.
const PREAMBLE_BYTES: usize = 8;

/// Names and contents.
#[derive(Default)]
pub struct Attachments(pub Vec<(String, Vec<u8>)>);

impl Attachments {
    pub fn attach_to(&self, mut component: Vec<u8>) -> Result<Vec<u8>> {
        let data = postcard::to_stdvec(&self.0)?.into();
        CustomSection { name: SECTION.into(), data }.append_to_component(&mut component);
        Ok(component)
    }

    /// Also gives the component without them, which is the same for all scripts of a language.
    pub fn detach(component: &[u8]) -> Result<(&[u8], Self)> {
        let Ok(Some((start, data))) = find(component) else {
            return Ok((component, Self::default()));
        };
        let files =
            postcard::from_bytes(data).context("its attachments are damaged. Build it again")?;
        Ok((&component[..start], Self(files)))
    }
}

fn find(component: &[u8]) -> wasmparser::Result<Option<(usize, &[u8])>> {
    let mut reader = BinaryReader::new(component, 0);
    reader.read_bytes(PREAMBLE_BYTES)?;
    loop {
        let start = reader.current_position();
        let kind = reader.read_u8()?;
        let mut section = reader.read_reader()?;
        if reader.eof() {
            let is_ours = kind == 0 && section.read_string()? == SECTION;
            return Ok(is_ours.then_some((start, section.read_bytes(section.bytes_remaining())?)));
        }
    }
}
