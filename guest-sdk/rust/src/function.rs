//! The shapes that a transform function may have, and what applying one gives.

use crate::error::Blame;
use crate::{Error, Message, Statement};

/// All that a function made of a batch, in order.
#[derive(Debug, Default)]
pub struct Output {
    pub statements: Vec<Statement>,
    pub errors: Vec<Error>,
}

/// What a transform function returns: a [`Statement`], or any nesting of `Option`, `Vec`, array
/// and `Result` around statements. A function over the batch can return
/// `Vec<Result<Statement>>` to reject some messages and keep the rest.
pub trait Outcome {
    fn add_to(self, output: &mut Output);
}

impl Outcome for Statement {
    fn add_to(mut self, output: &mut Output) {
        match self.error.take() {
            None => output.statements.push(self),
            Some(error) => {
                let blame = self.origin.map_or(Blame::Batch, Blame::Message);
                output.errors.push(Error { blame, ..error });
            }
        }
    }
}

impl<T: Outcome, E: Into<Error>> Outcome for Result<T, E> {
    fn add_to(self, output: &mut Output) {
        match self {
            Ok(outcome) => outcome.add_to(output),
            Err(error) => output.errors.push(error.into()),
        }
    }
}

impl<T: Outcome> Outcome for Option<T> {
    fn add_to(self, output: &mut Output) {
        self.into_iter().for_each(|item| item.add_to(output));
    }
}

impl<T: Outcome> Outcome for Vec<T> {
    fn add_to(self, output: &mut Output) {
        self.into_iter().for_each(|item| item.add_to(output));
    }
}

impl<T: Outcome, const N: usize> Outcome for [T; N] {
    fn add_to(self, output: &mut Output) {
        self.into_iter().for_each(|item| item.add_to(output));
    }
}

/// A function over `&Message` or over `&[Message]`. `Shape` is inferred.
#[diagnostic::on_unimplemented(
    message = "this function is not a transform",
    note = "a transform takes `&Message` or `&[Message]`, and returns statements, such as `Result<Statement>`"
)]
pub trait Function<Shape> {
    fn apply(&self, batch: &[Message]) -> Output;
}

pub struct EachMessage;
pub struct WholeBatch;

impl<F: Fn(&Message) -> R, R: Outcome> Function<(EachMessage, R)> for F {
    fn apply(&self, batch: &[Message]) -> Output {
        let mut output = Output::default();
        output.statements.reserve(batch.len());
        for message in batch {
            #[cfg(target_family = "wasm")]
            crate::guest::working_on(message.index);
            let statements = output.statements.len();
            let errors = output.errors.len();
            self(message).add_to(&mut output);
            for statement in &mut output.statements[statements..] {
                statement.origin = Some(message.index);
            }
            for error in &mut output.errors[errors..] {
                if error.blame != Blame::Settings {
                    error.blame = Blame::Message(message.index);
                }
            }
        }
        output
    }
}

impl<F: Fn(&[Message]) -> R, R: Outcome> Function<(WholeBatch, R)> for F {
    fn apply(&self, batch: &[Message]) -> Output {
        let mut output = Output::default();
        self(batch).add_to(&mut output);
        output
    }
}
