//! PackStream: Bolt's encoding of values.

mod read;
mod write;

pub use read::{read_message, read_value};
pub use write::{Writer, write_structure, write_value};

const NODE: u8 = 0x4E;
const RELATIONSHIP: u8 = 0x52;
/// A relationship inside a path, without its ends.
const PATH_STEP: u8 = 0x72;
const PATH: u8 = 0x50;
const DATE: u8 = 0x44;
const LOCAL_TIME: u8 = 0x74;
const TIME: u8 = 0x54;
const LOCAL_DATETIME: u8 = 0x64;
const OFFSET_DATETIME: u8 = 0x49;
const ZONED_DATETIME: u8 = 0x69;
/// With an offset, and with a zone.
const BOLT_4_DATETIMES: [u8; 2] = [0x46, 0x66];
const DURATION: u8 = 0x45;
const POINT_2D: u8 = 0x58;
const POINT_3D: u8 = 0x59;
