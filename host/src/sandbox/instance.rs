//! One live instance: calls into it, and says why one failed.

use tokio_util::sync::CancellationToken;
use wasmtime::{Store, UpdateDeadline};

use super::bindings::{Guest, wit};
use super::state::State;
use super::{Function, batch, output, trap};
use crate::decode::Decoder;
use crate::limits;
use crate::message::Message;
use crate::message::dead_letter::{Stage, Verdict};
use crate::transform::{Fault, Instance, Output};

pub struct Running {
    store: Store<State>,
    guest: Guest,
    function: String,
    decoded_as: wit::Encoding,
}

impl Running {
    /// Starting runs guest code too, so the limits are armed first.
    pub fn start(function: &Function) -> Result<Self, Fault> {
        let component = &function.module.component;
        let mut store = Store::new(component.engine(), State::new(function));
        store.limiter(|state| state);
        store.set_hostcall_fuel(limits::GUEST_OUTPUT_BYTES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            crate::quota::allowance::give_way();
            store.data().check_call().map(|()| UpdateDeadline::Continue(1))
        });
        let guest =
            call(&mut store, |store| component.instantiate(store)).map_err(while_starting)?;
        Ok(Self { store, guest, function: function.name.clone(), decoded_as: function.decoded_as })
    }

    pub fn functions(&mut self) -> Result<Vec<wit::Function>, Fault> {
        let exports = self.guest.sluicebox_transform_transform();
        call(&mut self.store, |store| exports.call_functions(store)).map_err(while_starting)
    }
}

impl Instance for Running {
    fn memory_bytes(&self) -> usize {
        self.store.data().memory_bytes
    }

    fn apply(
        &mut self,
        messages: &[Message],
        decoder: &Decoder,
        stop: &CancellationToken,
    ) -> Result<Output, Fault> {
        let exports = self.guest.sluicebox_transform_transform();
        self.store.data_mut().stop = stop.clone();
        let mut batch = batch::pack(messages);
        if decoder.decodes_values() || decoder.has_key_format() {
            batch::add_decoded(&mut batch, messages, decoder, self.decoded_as)?;
        }
        let result =
            call(&mut self.store, |store| exports.call_apply(store, &self.function, &batch));
        let suspect = self.store.data().working_on.filter(|index| *index < messages.len());
        let (suspect, cause) = match result {
            Ok(Ok(returned)) => match output::check(returned, messages.len()) {
                Ok(output) => return Ok(output),
                Err(cause) => {
                    (None, format!("the transform returned a result that cannot be used: {cause}"))
                }
            },
            Ok(Err(wit::Failure::Misconfigured(cause))) => {
                return Err(Fault::Setup(output::reason(&cause)));
            }
            Ok(Err(wit::Failure::Failed(cause))) => {
                (suspect, format!("the transform failed: {}", output::reason(&cause)))
            }
            Err(cause) => (suspect, cause),
        };
        Err(Fault::Messages { suspect, verdict: Verdict { stage: Stage::Transform, cause } })
    }
}

fn while_starting(cause: String) -> Fault {
    Fault::Setup(format!("while starting, {cause}"))
}

fn call<T>(
    store: &mut Store<State>,
    guest: impl FnOnce(&mut Store<State>) -> wasmtime::Result<T>,
) -> Result<T, String> {
    store.data_mut().begin_call();
    let result = guest(store);
    store.data_mut().end_call();
    result.map_err(|error| {
        format!("the transform {}", trap::explain(&error, &store.data().stderr.take_tail()))
    })
}
