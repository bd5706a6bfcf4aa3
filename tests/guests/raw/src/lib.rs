//! A guest with no SDK. It writes JSON parameters, and breaks the contract as a message says.
#![cfg(target_family = "wasm")]

use exports::sluicebox::transform::transform::{
    Batch, Encoding, Failure, Function, Guest, Output, Rejection,
};

wit_bindgen::generate!({ path: "../../../wit" });

struct Raw;
export!(Raw);

impl Guest for Raw {
    fn functions() -> Vec<Function> {
        vec![Function { name: "raw".into(), decoded_as: Encoding::Json }]
    }

    /// Looks only at the batch's first message.
    fn apply(_: String, batch: Batch) -> Result<Output, Failure> {
        let order = &batch.payloads.bytes[..batch.payloads.lengths[0] as usize];
        let mut output = Output {
            queries: vec!["CREATE (:Raw)".into()],
            statements: vec![0],
            origins: vec![],
            encoding: Encoding::Json,
            parameters: b"[null]".into(),
            rejections: vec![],
        };
        let mut postcard =
            |bytes: Vec<u8>| (output.encoding, output.parameters) = (Encoding::Postcard, bytes);
        match order {
            b"cut" => postcard(vec![5, 1, 6, 9]),
            b"deep" => postcard([5, 1].repeat(100_000)),
            b"many" => postcard([vec![5, 0xFF, 0xFF, 0xFF, 0x7F], vec![0; 3_000_000]].concat()),
            b"year" => postcard(vec![5, 1, 6, 1, 4, 1, b'a', 8, 0xFE, 0xFF, 0xFF, 0x7F]),
            b"query" => output.statements = vec![7],
            b"origin" => output.origins = vec![7],
            b"rejection" => {
                output.rejections = vec![Rejection { message: 7, reason: String::new() }]
            }
            b"fail" => return Err(Failure::Failed("no luck".into())),
            [b'h', b'e', b'x', b' ', digits @ ..] => {
                let byte = |pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap();
                postcard(digits.chunks(2).map(byte).collect())
            }
            json => output.parameters = json.into(),
        }
        Ok(output)
    }
}
