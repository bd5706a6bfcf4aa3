//! Stands in for `snap` inside the `pulsar` crate.
//!
//! That crate reads Snappy's framed format, while Pulsar's official clients write the raw one,
//! and it has no hook for a codec. So these types have the names that it uses, and are raw.

pub mod read {
    use std::io::{Cursor, Error, Read, Result};

    pub struct FrameDecoder<'a> {
        compressed: Option<&'a [u8]>,
        plain: Cursor<Vec<u8>>,
    }

    impl<'a> FrameDecoder<'a> {
        pub fn new(compressed: &'a [u8]) -> Self {
            Self { compressed: Some(compressed), plain: Cursor::default() }
        }
    }

    impl Read for FrameDecoder<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
            match self.compressed.take() {
                // What producers that use the `pulsar` crate write.
                Some(framed) if framed.starts_with(b"\xff\x06\0\0sNaPpY") => {
                    _ = oxiarc_snappy::FrameDecoder::new(framed)
                        .read_to_end(self.plain.get_mut())?
                }
                Some(raw) => {
                    *self.plain.get_mut() = oxiarc_snappy::decompress(raw).map_err(Error::other)?
                }
                None => {}
            }
            self.plain.read(buffer)
        }
    }
}

/// For the `pulsar` crate's producer, which Sluicebox does not use.
pub mod write {
    pub use oxiarc_snappy::FrameEncoder;
}
